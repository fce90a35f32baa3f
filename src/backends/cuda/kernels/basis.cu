// A pass of Gram-Schmidt over up to 32 vectors of a basis: w −= Vh, then h′ = Vᴴw of the new w.
// A block takes a short tile of rows. Each warp loads that tile of every eighth vector into registers, and uses it for
// both steps; in between, the warps add up their parts of Vh through shared memory.
// Bytes: each vector once, and w once or, with a subtraction, twice.
#include "control.cuh"

// The vectors of a warp, and of a launch.
constexpr int SHARE = 4;
constexpr int GROUP = SHARE * WARPS;

// The packs of a vector that a lane holds, a warp's width apart.
constexpr int PACKS = 2;
constexpr int TILE = PACKS * WARP * PACK;

struct Coordinates {
  Slot* table;  // null: none
  const Slot* row;

  DEVICE Slot* start(i64 size) const { return table + (row ? i64(row->re) * size : 0); }
};

struct BasisArgs {
  Guard guard;
  const T* basis;
  i64 length, stride, size;
  const Slot* count;
  i64 first;  // the vector at which this launch's group starts
  T* w;
  Coordinates subtract, project;
  Slot* square;
  Slot* summary;  // a later group adds to what the earlier ones left
  const Slot* against;
  i64 backwards;
  Ending ending;
};

// A thread's sums: one for each vector of its warp, and the square of w.
struct Sums {
  T projections[SHARE];
  Real square;
};

// The values past the end of a vector count as zeros.
DEVICE Pack<PACK> trimmed(Pack<PACK> pack, i64 at, i64 length) {
#pragma unroll
  for (int n = 0; n < PACK; n++) pack.at[n] = at + n < length ? pack.at[n] : T{};
  return pack;
}

// Where in the basis a warp's vector j is. Working that out for each load spares the registers of J pointers.
template <int J>
DEVICE int indexOf(const BasisArgs& args, int j, int count) {
  const int index = j * WARPS + warpIndex();
  return args.first + (j < J - 1 ? index : min(index, count - 1));
}

// A warp has J vectors, or one fewer. Then it loads the group's last as well, and leaves that out of the subtraction.
template <int J, bool WHOLE>
DEVICE void takeTile(const BasisArgs& args, i64 begin, const T (&coefficients)[J], int count,
                     Pack<PACK> (&parts)[PACKS][THREADS], Sums& sums) {
  Pack<PACK> v[PACKS][J], w[PACKS];
  i64 at[PACKS];
#pragma unroll
  for (int k = 0; k < PACKS; k++) {
    at[k] = begin + (k * WARP + laneIndex()) * PACK;
    const i64 from = WHOLE || at[k] < args.length ? at[k] : 0;
    w[k] = *asPack<PACK>(args.w + from);
#pragma unroll
    for (int j = 0; j < J; j++) {
      v[k][j] = loadReadOnly(asPack<PACK>(args.basis + indexOf<J>(args, j, count) * args.stride + from));
    }
    if constexpr (!WHOLE) {
      w[k] = trimmed(w[k], at[k], args.length);
#pragma unroll
      for (int j = 0; j < J; j++) v[k][j] = trimmed(v[k][j], at[k], args.length);
    }
  }
  if (args.subtract.table) {
#pragma unroll
    for (int k = 0; k < PACKS; k++) {
      Pack<PACK> part{};
#pragma unroll
      for (int j = 0; j < J; j++) {
#pragma unroll
        for (int n = 0; n < PACK; n++) {
          if (j < J - 1 || j * WARPS + warpIndex() < count) {
            part.at[n] = mulAdd(coefficients[j], v[k][j].at[n], part.at[n]);
          }
        }
      }
      parts[k][threadIdx.x] = part;
    }
    __syncthreads();
    if (warpIndex() < PACKS) {  // One warp finishes each pack, and leaves it for the others.
      const int k = warpIndex();
      Pack<PACK> rest = k == 0 ? w[0] : w[PACKS - 1];
      const i64 to = k == 0 ? at[0] : at[PACKS - 1];
#pragma unroll
      for (int warp = 0; warp < WARPS; warp++) {
        const Pack<PACK> part = parts[k][warp * WARP + laneIndex()];
#pragma unroll
        for (int n = 0; n < PACK; n++) rest.at[n] = rest.at[n] - part.at[n];
      }
      if (WHOLE) *asPack<PACK>(args.w + to) = rest;
      else rest = trimmed(rest, to, args.length);
#pragma unroll
      for (int n = 0; n < PACK; n++) {
        if (!WHOLE && to + n < args.length) args.w[to + n] = rest.at[n];
        sums.square = realDotAdd(rest.at[n], rest.at[n], sums.square);
      }
      parts[k][laneIndex()] = rest;
    }
    __syncthreads();
#pragma unroll
    for (int k = 0; k < PACKS; k++) w[k] = parts[k][laneIndex()];
  }
#pragma unroll
  for (int k = 0; k < PACKS; k++) {
#pragma unroll
    for (int j = 0; j < J; j++) {
#pragma unroll
      for (int n = 0; n < PACK; n++) {
        sums.projections[j] = mulAdd(conjugate(v[k][j].at[n]), w[k].at[n], sums.projections[j]);
      }
    }
  }
}

// Tiles use the two halves of `parts` in turn, so that one can be written while the other is still being read.
template <int J>
DEVICE void takeTiles(const BasisArgs& args, int count, Pack<PACK> (&parts)[2][PACKS][THREADS], Sums& sums) {
  T coefficients[J] = {};
#pragma unroll
  for (int j = 0; j < J; j++) {
    if (args.subtract.table) coefficients[j] = convert<T>(args.subtract.start(args.size)[indexOf<J>(args, j, count)]);
  }
  const int tiles = (args.length + TILE - 1) / TILE;
#pragma unroll 1
  for (int turn = blockIdx.x, half = 0; turn < tiles; turn += gridDim.x, half ^= 1) {
    const i64 begin = i64(args.backwards ? tiles - 1 - turn : turn) * TILE;
    if (begin + TILE <= args.length) takeTile<J, true>(args, begin, coefficients, count, parts[half], sums);
    else takeTile<J, false>(args, begin, coefficients, count, parts[half], sums);
  }
}

// What the blocks leave for the last one: a part of each projection, and a part of the square for each pack.
struct Partials {
  double* squares;
  Wide* projections;

  DEVICE explicit Partials(const Ending& ending)
      : squares(ending.partials), projections(reinterpret_cast<Wide*>(squares + PACKS * gridDim.x)) {}

  DEVICE double* ofPack(int pack) const { return squares + pack * gridDim.x; }
  DEVICE Wide* ofVector(int vector) const { return projections + vector * gridDim.x; }
};

DEVICE void leavePartials(const BasisArgs& args, const Sums& sums) {
  const Partials partials(args.ending);
  const double square = warpReduce(double(sums.square));
  Wide projections[SHARE];
#pragma unroll
  for (int j = 0; j < SHARE; j++) projections[j] = warpReduce(convert<Wide>(sums.projections[j]));
  if (laneIndex() != 0) return;
  if (warpIndex() < PACKS) partials.ofPack(warpIndex())[blockIdx.x] = square;
#pragma unroll
  for (int j = 0; j < SHARE; j++) partials.ofVector(j * WARPS + warpIndex())[blockIdx.x] = projections[j];
}

// For the last block. A warp adds up, in a fixed order, what the same warp of every block has left. The whole GPU
// waits for this, so the loads of all sums are under way at once.
DEVICE void addPartials(const BasisArgs& args, int count, Wide (&projections)[SHARE], double& square) {
  constexpr int BATCH = 32 / sizeof(Wide);  // Twice as many were no faster.
  const Partials partials(args.ending);
#pragma unroll 1
  for (int from = laneIndex(); from < gridDim.x; from += BATCH * WARP) {
    Wide loaded[BATCH][SHARE] = {};
    double squares[BATCH] = {};
#pragma unroll
    for (int k = 0; k < BATCH; k++) {
      const int block = from + k * WARP;
      if (block < gridDim.x && warpIndex() < PACKS) squares[k] = loadFresh(partials.ofPack(warpIndex()) + block);
#pragma unroll
      for (int j = 0; j < SHARE; j++) {
        const int vector = j * WARPS + warpIndex();
        if (block < gridDim.x && vector < count) loaded[k][j] = loadFresh(partials.ofVector(vector) + block);
      }
    }
#pragma unroll
    for (int k = 0; k < BATCH; k++) {
      square += squares[k];
#pragma unroll
      for (int j = 0; j < SHARE; j++) projections[j] = projections[j] + loaded[k][j];
    }
  }
  square = warpReduce(square);
#pragma unroll
  for (int j = 0; j < SHARE; j++) projections[j] = warpReduce(projections[j]);
}

// For the last block. Its first warp stores the results, a vector to a lane.
DEVICE void finish(const BasisArgs& args, int count) {
  __shared__ Wide ofVector[GROUP];
  __shared__ double ofWarp[WARPS];
  const bool hasVector = threadIdx.x < count;
  Slot* const into = hasVector ? args.project.start(args.size) + args.first + threadIdx.x : nullptr;
  const c128 against = hasVector && args.against ? args.against[args.first + threadIdx.x] : c128{};
  Wide projections[SHARE] = {};
  double square = 0;
  addPartials(args, count, projections, square);
  if (laneIndex() == 0) {
    ofWarp[warpIndex()] = square;
#pragma unroll
    for (int j = 0; j < SHARE; j++) ofVector[j * WARPS + warpIndex()] = projections[j];
  }
  __syncthreads();
  if (warpIndex() != 0) return;
  const c128 projection = convert<c128>(ofVector[laneIndex()]);
  if (hasVector) *into = projection;
  const c128 summary = warpReduce(conjugate(args.against ? against : projection) * projection);
  for (int pack = 1; pack < PACKS; pack++) square += ofWarp[pack];
  if (laneIndex() == 0 && args.square) *args.square = {square, 0};
  if (laneIndex() == 0 && args.summary) *args.summary = args.first > 0 ? *args.summary + summary : summary;
  execute(args.ending.script);
}

KERNEL(orthogonalize, BasisArgs, THREADS, 3) {
  __shared__ Pack<PACK> parts[2][PACKS][THREADS];
  __shared__ bool isLast;
  const int count = min(int(args.count->re) - int(args.first), GROUP);
  if (args.guard.isClosed()) return;
  if (count <= 0) return end(args.ending);
  Sums sums{};
  if (count <= WARPS) takeTiles<1>(args, count, parts, sums);
  else if (count <= 2 * WARPS) takeTiles<2>(args, count, parts, sums);
  else if (count <= 3 * WARPS) takeTiles<3>(args, count, parts, sums);
  else takeTiles<4>(args, count, parts, sums);

  leavePartials(args, sums);
  __syncthreads();
  if (threadIdx.x == 0) isLast = arrivesLast(args.ending);
  __syncthreads();
  if (isLast) finish(args, args.project.table ? count : 0);
}
