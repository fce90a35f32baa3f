// The primitives of device/sparse.ts that look at the sizes of entries. Each is one pass over the matrix.
#include "long-rows.cuh"

struct Weighing {
  T* sizes;
  T* scales;
  T* strongest;
  T* weights;
};

struct WeighArgs {
  Rows A;
  Weighing out;
  i64 hasSizes;
  double noise, balancedShare, dominantShare;
};

// Leaves 1/aᵢᵢ in the weights.
KERNEL(scaleRows, WeighArgs, WIDE_THREADS, 1) {
  const RowTeam team(args.A);
  const int i = team.row;
  T diagonal = 0, others = 0;
  team.each([&](unsigned k) {
    const T value = args.A.values[k];
    if (args.A.colIdx[k] == i) diagonal = value;
    else others += fabs(value);
  });
  diagonal = team.sum(diagonal);
  others = team.sum(others);
  if (!team.leads()) return;
  const T size = fabs(diagonal);
  if (!args.hasSizes) args.out.sizes[i] = size;
  const bool isNoise = !(size > args.noise * args.out.sizes[i]);
  args.out.scales[i] = isNoise ? 0 : (others <= args.balancedShare * size ? 1 : -1) / sqrt(size);
  args.out.weights[i] = !isNoise ? 1 / diagonal : !args.hasSizes && others > 0 ? INFINITY : 0;
}

KERNEL(weighRows, WeighArgs, WIDE_THREADS, 1) {
  const RowTeam team(args.A);
  const int i = team.row;
  const T* scales = args.out.scales;
  const T own = scales[i], scale = fabs(own);
  T largest = 0, plain = 0, coupled = 0, bound = 0;
  team.each([&](unsigned k) {
    const int j = args.A.colIdx[k];
    const T other = scales[j], scaled = fabs(args.A.values[k]) * (j == i ? 0 : scale), coupling = scaled * fabs(other);
    largest = max(largest, coupling);
    plain += scaled * scale;
    coupled += coupling;
    bound += own > 0 && other > 0 ? scaled * scale : coupling;
  });
  largest = team.largest(largest);
  plain = team.sum(plain);
  coupled = team.sum(coupled);
  bound = team.sum(bound);
  if (!team.leads()) return;
  args.out.strongest[i] = plain > args.dominantShare || coupled > args.dominantShare ? largest : INFINITY;
  args.out.weights[i] /= bound > T(1.001) ? 1 + bound : 2;
}

struct CouplingArgs {
  Rows A;
  const T* scales;
  i64 blockSize;
  T* couplings;
  int* nodes;    // of each entry's column
  int* nodePtr;  // where each node's entries start
};

KERNEL(coupleNodes, CouplingArgs, WIDE_THREADS, 1) {
  const RowTeam team(args.A);
  const T scale = args.scales[team.row];
  const int blockSize = args.blockSize;
  team.each([&](unsigned k) {
    const int j = args.A.colIdx[k];
    args.couplings[k] = fabs(args.A.values[k] * scale * args.scales[j]);
    args.nodes[k] = j / blockSize;
  });
  if (team.leads() && team.row == 0) args.nodePtr[0] = 0;
  if (team.leads() && (team.row + 1) % blockSize == 0) args.nodePtr[(team.row + 1) / blockSize] = team.end;
}

struct LinkArgs {
  Rows A;
  Weighing weighing;
  double share;
  int* links;
};

KERNEL(linkRows, LinkArgs, WIDE_THREADS, 1) {
  const RowTeam team(args.A);
  const T* __restrict__ scales = args.weighing.scales;
  const T* __restrict__ strongest = args.weighing.strongest;
  int* __restrict__ links = args.links;
  const T share = args.share, scale = scales[team.row], own = strongest[team.row];
  team.each([&](unsigned k) {
    const int j = loadReadOnly(args.A.colIdx + k);
    const T coupling = fabs(loadReadOnly(args.A.values + k) * (scale * loadReadOnly(scales + j)));
    links[k] = coupling > share * max(own, loadReadOnly(strongest + j)) ? j : team.row;
  });
}

struct SmootherArgs {
  Rows A;
  const T* weights;
  double omega;
  i64 longest;
  const int* links;
  const T* mode;  // null: ones
  T* values;
};

KERNEL(smoothRows, SmootherArgs, WIDE_THREADS, 1) {
  const RowTeam team(args.A);
  const int i = team.row;
  T lumped = 0;
  int kept = 0;
  team.each([&](unsigned k) {
    const int j = args.A.colIdx[k];
    if (args.links[k] == j) kept++;
    else lumped += args.mode ? args.A.values[k] * args.mode[j] : args.A.values[k];
  });
  lumped = team.sum(lumped);
  if (args.mode) lumped = args.mode[i] == 0 ? 0 : lumped / args.mode[i];
  const T factor = team.sum(kept) > args.longest ? 0 : -T(args.omega) * args.weights[i];
  team.each([&](unsigned k) {
    const int j = loadReadOnly(args.A.colIdx + k);
    const T value = loadReadOnly(args.A.values + k);
    args.values[k] = j == i ? factor * value + (1 + factor * lumped) : loadReadOnly(args.links + k) == j ? factor * value : 0;
  });
}
