// Forms the fronts: scales A's entries, and adds them and the children's update matrices to each front.
#include "fronts.cuh"
#include "teams.cuh"

struct LinkArgs {
  Tree tree;
  i64 count;
  const int* inParent;
  int* owners;  // the front of each update row
};

// Builds the tree's lists of sources. A warp takes a front, and its children one after another, which fixes the order
// of every later sum.
KERNEL(linkRows, LinkArgs, THREADS, 4) {
  const Tree& tree = args.tree;
  if (threadInGrid() / WARP >= args.count) return;
  const Front front = tree.fronts[threadInGrid() / WARP];
  for (int c = front.firstChild; c >= 0; c = tree.fronts[c].nextSibling) {
    const int first = tree.fronts[c].firstRow, end = first + tree.fronts[c].updateRows();
    for (int row = first + laneIndex(); row < end; row += WARP) {
      int& head = tree.sourcesOf(front, args.inParent[row]);
      tree.nextSource[row] = head;
      head = row + 1;
      args.owners[row] = c;
    }
    __syncwarp();
  }
}

struct ScaleArgs {
  Rows A;
  double* rowScale;
  const double* columnScale;
  T* scaled;
  Report* report;
};

// Powers of two that bring the size of the diagonal between 1/2 and 2.
KERNEL(scaleDiagonal, ScaleArgs, THREADS, 4) {
  const Team team(args.A);
  double size = 0;
  team.each([&](unsigned k) {
    if (args.A.colIdx[k] == team.row) size = fabs(realPart(args.A.values[k]));
  });
  size = team.sum(size);
  if (team.leads()) args.rowScale[team.row] = size > 0 ? ldexp(1.0, -((ilogb(size) + 1) >> 1)) : 1;
}

// Also reports the range of the rows' largest scaled entries.
KERNEL(scaleEntries, ScaleArgs, THREADS, 4) {
  const Team team(args.A);
  float largest = 0;
  team.each([&](unsigned k) {
    const Wide byRow = args.rowScale[team.row] * convert<Wide>(args.A.values[k]);
    const T value = convert<T>(args.columnScale[args.A.colIdx[k]] * byRow);
    args.scaled[k] = value;
    largest = max(largest, float(magnitude(value)));
  });
  largest = team.largest(largest);
  const float least = -warpReduce(team.exists ? -largest : -INFINITY, WARP, Larger{});
  largest = warpReduce(largest, WARP, Larger{});
  if (laneIndex() != 0) return;
  noteSmallest(&args.report->smallestRow, least);
  noteLargest(&args.report->largestRow, largest);
}

struct EntryLists {
  const int *ptr, *source, *index;
};

struct SingletonArgs {
  EntryLists outside;
  const T* scaled;
  PivotRow* pivots;
  Report* report;
  i64 from, to;
};

// A singleton's pivot is the last entry of its list, as it stands.
KERNEL(copySingletons, SingletonArgs, THREADS, 4) {
  const i64 k = args.from + threadInGrid();
  if (k >= args.to) return;
  const T pivot = args.scaled[args.outside.source[args.outside.ptr[k + 1] - 1]];
  args.pivots[k] = {pivot, T{}};
  noteSmallest(&args.report->smallestPivot, magnitude(pivot));
}

struct AssembleArgs {
  Tree tree;
  i64 firstBlock, firstTile;
  EntryLists lists[2];  // for each side
  const T* scaled;
  const int* inParent;
  const int* owners;
};

// A block takes the columns of one tile on one side, and a team of lanes one column. It clears the column, sets A's
// entries and adds the children's columns, so each entry of a child costs two reads and a write.
KERNEL(assemble, AssembleArgs, TILE* WARP, 1) {
  constexpr int BATCH = 4;
  const Tree& tree = args.tree;
  const unsigned block = args.firstBlock + blockIdx.x;
  const int side = block % tree.sides(), lanes = blockDim.x / TILE, member = threadIdx.x % lanes;
  const Tile tile = tree.tiles[args.firstTile + block / tree.sides()];
  const Front front = tree.fronts[tile.front];
  const bool exists = threadIdx.x / lanes < tile.size;
  const int j = tile.start + (exists ? threadIdx.x / lanes : 0);
  T* column = tree.column(front, side, j);
  int source = exists ? tree.sourcesOf(front, j) : 0;
  for (int i = j + member; exists && i < front.order; i += lanes) column[i] = T{};
  __syncwarp();
  if (exists && j < front.pivots) {
    const EntryLists& lists = args.lists[side];
    for (int k = lists.ptr[front.position + j] + member, end = lists.ptr[front.position + j + 1]; k < end; k += lanes) {
      column[lists.index[k]] = tree.mirror(args.scaled[lists.source[k]]);
    }
  }
  for (__syncwarp(); __any_sync(ALL_LANES, source != 0); __syncwarp()) {
    if (source == 0) continue;
    const Front child = tree.fronts[args.owners[source - 1]];
    const int first = source - 1 - child.firstRow, rows = child.updateRows();
    const T* values = tree.column(child, side, child.pivots + first) + child.pivots;
    const int* targets = args.inParent + child.firstRow;
    source = tree.nextSource[source - 1];
    for (int from = first + member; from < rows; from += BATCH * lanes) {
      int at[BATCH];
      T sums[BATCH];
#pragma unroll
      for (int k = 0; k < BATCH; k++) at[k] = from + k * lanes < rows ? targets[from + k * lanes] : -1;
#pragma unroll
      for (int k = 0; k < BATCH; k++) {
        if (at[k] >= 0) sums[k] = column[at[k]] + loadOnce(values + from + k * lanes);
      }
#pragma unroll
      for (int k = 0; k < BATCH; k++) {
        if (at[k] >= 0) column[at[k]] = sums[k];
      }
    }
  }
}
