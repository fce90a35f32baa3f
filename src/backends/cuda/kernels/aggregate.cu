// Aggregates, and the tentative prolongator over them, as device/sparse.ts describes them.
//
// Roots are found in rounds of two passes over the links. A node that has the highest priority of all undecided ones
// within two links becomes a root, and one that sees a root there drops out. That picks the same roots as a sweep.
#include "long-rows.cuh"

// An undecided node's key is its priority plus one.
constexpr unsigned OUT = 0, ROOT = ~0u;

// A permutation of the numbers of `bits` bits that looks random. The host's kernels have the same.
DEVICE unsigned priorityOf(unsigned node, int bits) {
  const unsigned mask = ~0u >> (32 - bits);
  const int shift = (bits + 1) / 2;
  unsigned mixed = (node ^ node >> shift) * 0x43021123u & mask;
  mixed = (mixed ^ mixed >> shift) * 0x1d69e2a5u & mask;
  return mixed ^ mixed >> shift;
}

struct RootArgs {
  Rows links;
  unsigned* keys;
  unsigned* nearby;     // the highest key within one link
  unsigned* lastRound;  // that left a node undecided
  i64 round, bits;
  i64 first;  // the number of row 0, where processes share the nodes
};

// The highest of `keys` in the team's row and its links. A team that is not `busy` reads nothing.
DEVICE unsigned highest(const Rows& links, RowTeam& team, const unsigned* keys, bool busy) {
  if (busy) team.take(links);
  unsigned key = busy ? keys[team.row] : OUT;
  team.each([&](unsigned k) { key = max(key, keys[links.colIdx[k]]); });
  return team.largest(key);
}

KERNEL(seedKeys, RootArgs, WIDE_THREADS, 1) {
  const RowTeam team(args.links);
  int others = 0;
  team.each([&](unsigned k) { others += args.links.colIdx[k] != team.row; });
  others = team.sum(others);
  if (!team.leads()) return;
  args.keys[team.row] = others > 0 ? priorityOf((args.first + team.row) & (~0u >> 1), args.bits) + 1 : OUT;
  args.nearby[team.row] = 1;
}

KERNEL(spreadKeys, RootArgs, WIDE_THREADS, 2) {
  RowTeam team(args.links, threadInGrid());
  const unsigned before = team.exists ? args.nearby[team.row] : OUT;
  const bool busy = before != OUT && before != ROOT;
  const unsigned key = highest(args.links, team, args.keys, busy);
  if (busy && team.leads()) args.nearby[team.row] = key;
}

KERNEL(decideRoots, RootArgs, WIDE_THREADS, 2) {
  RowTeam team(args.links, threadInGrid());
  const unsigned own = team.exists ? args.keys[team.row] : OUT;
  const bool busy = own != OUT && own != ROOT;
  const unsigned key = highest(args.links, team, args.nearby, busy);
  const bool decides = busy && team.leads(), stays = decides && key != own && key != ROOT;
  if (decides && !stays) args.keys[team.row] = key == own ? ROOT : OUT;
  // A store from every warp to the one word made the pass three times slower.
  const unsigned round = args.round;
  if (__any_sync(ALL_LANES, stays) && laneIndex() == 0 && *args.lastRound != round) storeRelaxed(args.lastRound, round);
}

// Leaves in `nearby` the node's root plus one, or zero if no root is linked to it.
KERNEL(findRoots, RootArgs, WIDE_THREADS, 1) {
  const RowTeam team(args.links);
  unsigned root = 0;
  team.each([&](unsigned k) {
    const int j = args.links.colIdx[k];
    if (args.keys[j] == ROOT) root = max(root, j + 1u);
  });
  root = team.largest(root);
  if (team.leads()) args.nearby[team.row] = args.keys[team.row] == ROOT ? team.row + 1 : root;
}

struct JoinArgs {
  Rows A;
  const T* scales;
  const T* strongest;
  const unsigned* roots;  // plus one
  int* of;
  int* numbers;  // 1 for the node that names an aggregate, and once they are summed, its number
};

KERNEL(joinRoots, JoinArgs, WIDE_THREADS, 1) {
  RowTeam team(args.A, threadInGrid());
  const int i = team.row, own = args.roots[i] - 1;
  const bool looks = own < 0 && args.strongest[i] < INFINITY;
  if (looks) team.take(args.A);
  const T scale = args.scales[i];
  u64 best = 0;
  team.each([&](unsigned k) {
    const int j = args.A.colIdx[k];
    const float coupling = fabs(args.A.values[k] * (scale * args.scales[j]));
    const unsigned root = args.roots[j];
    if (root > 0 && coupling > 0) best = max(best, u64(__float_as_uint(coupling)) << 32 | root);
  });
  best = team.largest(best);
  if (!team.leads()) return;
  const int chosen = !looks ? own : best > 0 ? int(unsigned(best) - 1) : i;
  args.of[i] = chosen;
  args.numbers[i] = chosen == i;
}

KERNEL(numberAggregates, JoinArgs, THREADS, 4) {
  const i64 i = threadInGrid();
  if (i < args.A.count && args.of[i] >= 0) args.of[i] = args.numbers[args.of[i]];
}

struct StrayArgs {
  Rows A;
  const T* scales;
  const T* strongest;
  const int* links;
  const int* of;
  double share;
  unsigned* found;  // zero before the kernel runs
};

KERNEL(findStrays, StrayArgs, WIDE_THREADS, 1) {
  constexpr int NONE = 0, LINKED = 1, HELD = 2;
  const RowTeam team(args.A);
  const int i = team.row, group = args.of[i];
  const T scale = args.scales[i], least = T(args.share) * args.strongest[i];
  int state = NONE;
  team.each([&](unsigned k) {
    const int j = args.A.colIdx[k];
    if (args.links[k] != i) state = max(state, LINKED);
    if (j != i && group >= 0 && args.of[j] == group && fabs(args.A.values[k] * (scale * args.scales[j])) > least) {
      state = HELD;
    }
  });
  state = team.largest(state);
  if (team.leads() && state == LINKED && *args.found == 0) storeRelaxed(args.found, 1u);
}

struct TentativeArgs {
  const int* of;
  i64 nodes, blockSize, modeCount;
  int* nodePtr;  // the matrix of nodes by aggregates; 1 for a node that has one, until they are summed
  int* groups;
  const T* modes;
  int* rowPtr;
  int* colIdx;
  T* values;
};

KERNEL(markMembers, TentativeArgs, THREADS, 4) {
  const i64 node = threadInGrid();
  if (node < args.nodes) args.nodePtr[node] = args.of[node] >= 0;
}

// A thread takes a row of T, and fills it with the modes.
KERNEL(layTentative, TentativeArgs, THREADS, 4) {
  const i64 row = threadInGrid(), rows = args.nodes * args.blockSize;
  if (row > rows) return;
  const int count = args.modeCount, node = int(row) / int(args.blockSize), within = row - node * args.blockSize;
  const int group = row < rows ? args.of[node] : -1;
  const int start = (args.nodePtr[node] * args.blockSize + (group < 0 ? 0 : within)) * count;
  args.rowPtr[row] = start;
  if (group < 0) return;
  if (within == 0) args.groups[args.nodePtr[node]] = group;
  for (int c = 0; c < count; c++) {
    args.colIdx[start + c] = group * count + c;
    args.values[start + c] = args.modes ? args.modes[row * count + c] : c == within;
  }
}

struct OrthonormalizeArgs {
  Rows members;
  i64 blockSize, modeCount;
  const int* rowPtr;
  T* values;
  const T* fineSizes;
  double dependent;  // the share of a mode's square below which it is dependent
  T* coarse;         // zero before the kernel runs
  T* sizes;
};

// Modified Gram-Schmidt. A team takes an aggregate, and each lane keeps to its own members' rows.
KERNEL(orthonormalize, OrthonormalizeArgs, WIDE_THREADS, 1) {
  const RowTeam team(args.members);
  const int count = args.modeCount, blockSize = args.blockSize;
  const auto sumOverRows = [&](auto term) {
    double sum = 0;
#pragma unroll 1
    for (int k = team.start + team.member; k < team.end; k += team.lanes) {
      const int first = args.members.colIdx[k] * blockSize;
#pragma unroll 1
      for (int row = first; row < first + blockSize; row++) sum += term(args.values + args.rowPtr[row], row);
    }
    return team.sum(sum);
  };
  T* coarse = args.coarse + i64(team.row) * count * count;
  for (int c = 0; c < count; c++) {
    const double before = sumOverRows([&](T* q, int) { return double(q[c]) * q[c]; });
    double left = before;
    for (int p = 0; p < c; p++) {
      const double along = sumOverRows([&](T* q, int) { return double(q[p]) * q[c]; });
      left = sumOverRows([&](T* q, int) {
        q[c] -= along * q[p];
        return double(q[c]) * q[c];
      });
      if (team.leads()) coarse[p * count + c] = along;
    }
    const double norm = left > args.dependent * before ? sqrt(left) : 0, reciprocal = norm > 0 ? 1 / norm : 0;
    const double size = sumOverRows([&](T* q, int row) {
      q[c] *= reciprocal;
      return double(q[c]) * q[c] * args.fineSizes[row];
    });
    if (!team.leads()) continue;
    coarse[c * count + c] = norm;
    args.sizes[i64(team.row) * count + c] = size;
  }
}
