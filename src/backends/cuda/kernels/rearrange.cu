// Moves the entries of a matrix: into its transpose, into order, and from blocks or a dense array into CSR.
#include "long-rows.cuh"

struct MoveArgs {
  Rows A;
  int* counts;  // of each column; zero before they are counted, and again once the entries are scattered
  const int* rowPtr;
  int* colIdx;
  T* values;
};

KERNEL(countColumns, MoveArgs, WIDE_THREADS, 1) {
  RowTeam(args.A).each([&](unsigned k) { atomicAdd(args.counts + loadReadOnly(args.A.colIdx + k), 1); });
}

// The order within a row of the result depends on timing, until it is sorted.
KERNEL(scatterColumns, MoveArgs, WIDE_THREADS, 1) {
  const RowTeam team(args.A);
  team.each([&](unsigned k) {
    const int j = loadReadOnly(args.A.colIdx + k);
    const int place = loadReadOnly(args.rowPtr + j + 1) - atomicAdd(args.counts + j, -1);
    args.colIdx[place] = team.row;
    if (args.values) args.values[place] = loadReadOnly(args.A.values + k);
  });
}

// An entry's place is the number of smaller columns in its row, which must all differ. For short rows.
KERNEL(sortRows, MoveArgs, THREADS, 8) {
  const Team team(args.A);
#pragma unroll 1
  for (int k = team.member; k < team.end - team.start; k += team.lanes) {
    const int column = args.A.colIdx[team.start + k];
    int place = team.start;
#pragma unroll 8
    for (int other = team.start; other < team.end; other++) place += loadReadOnly(args.A.colIdx + other) < column;
    args.colIdx[place] = column;
    if (args.values) args.values[place] = args.A.values[team.start + k];
  }
}

struct ExpandArgs {
  Rows out;             // its pointers receive the lengths, which are summed before the rows are filled
  const int* blockPtr;  // null: the matrix is dense
  const int* blockColumns;
  const T* values;
  i64 blockSize, cols, rowStride, columnStride;
};

KERNEL(measureRows, ExpandArgs, THREADS, 4) {
  const i64 row = threadInGrid(), block = row / args.blockSize;
  if (row >= args.out.count) return;
  const i64 length = args.blockPtr ? (args.blockPtr[block + 1] - args.blockPtr[block]) * args.blockSize : args.cols;
  const_cast<int*>(args.out.rowPtr)[row] = length;
}

// Blocks may be in any order, and may repeat, and so may the entries that come of them.
KERNEL(expandRows, ExpandArgs, WIDE_THREADS, 1) {
  const RowTeam team(args.out);
  const int size = args.blockSize, firstBlock = args.blockPtr ? args.blockPtr[team.row / size] : 0;
  team.each([&](unsigned k) {
    const int along = k - team.start, within = along % size;
    const i64 block = firstBlock + along / size;
    const i64 inBlocks = (block * size + team.row % size) * size + within;
    const_cast<int*>(args.out.colIdx)[k] = args.blockPtr ? args.blockColumns[block] * size + within : along;
    const_cast<T*>(args.out.values)[k] =
        args.values[args.blockPtr ? inBlocks : team.row * args.rowStride + along * args.columnStride];
  });
}
