// The primitives of device/sparse-editing.ts. Each is one pass over the rows or the elements that it moves.
#include "teams.cuh"

struct ElementArgs {
  const int* places;
  i64 count, isIndices;
  void* array;
  double* values;
};

KERNEL(pickElements, ElementArgs, THREADS, 4) {
  const i64 k = threadInGrid();
  if (k >= args.count) return;
  const int place = args.places[k];
  args.values[k] = args.isIndices ? double(static_cast<int*>(args.array)[place]) : static_cast<T*>(args.array)[place];
}

KERNEL(putElements, ElementArgs, THREADS, 4) {
  const i64 k = threadInGrid();
  if (k >= args.count) return;
  if (args.isIndices) static_cast<int*>(args.array)[args.places[k]] = args.values[k];
  else static_cast<T*>(args.array)[args.places[k]] = args.values[k];
}

struct ReachArgs {
  Rows A;  // without pointers, each row has one entry
  i64 first;
  int* places;  // 1 for a row that reaches that column, until they are summed
  int* rows;
};

KERNEL(markReaching, ReachArgs, THREADS, 4) {
  const i64 row = threadInGrid();
  if (row >= args.A.count) return;
  const int* rowPtr = args.A.rowPtr;
  const i64 start = rowPtr ? rowPtr[row] : row, end = rowPtr ? rowPtr[row + 1] : row + 1;
  args.places[row] = end > start && args.A.colIdx[end - 1] >= args.first;
}

KERNEL(listReaching, ReachArgs, THREADS, 4) {
  const i64 row = threadInGrid();
  if (row < args.A.count && args.places[row + 1] > args.places[row]) args.rows[args.places[row]] = row;
}

// Team k moves the entries of one row of A to the start or the end of one row of the result.
struct CopyArgs {
  Rows A;           // its count is that of the teams
  const int* from;  // null: row k
  const int* to;    // null: row k
  i64 cols;         // entries from this column on are left out
  i64 atEnd;
  int* rowPtr;  // adds up the lengths of the rows, which are summed before the entries are copied
  int* colIdx;
  T* values;
};

DEVICE Team keptEntries(const CopyArgs& args) {
  Team team(args.A, threadInGrid());
  if (!team.exists) return team;
  const int row = args.from ? args.from[team.row] : team.row;
  team.start = args.A.rowPtr[row];
  team.end = args.A.rowPtr[row + 1];
  if (team.end > team.start && args.A.colIdx[team.end - 1] >= args.cols) {
    team.end = firstAbove(args.A.colIdx, team.start, team.end, args.cols - 1);
  }
  if (args.to) team.row = args.to[team.row];
  return team;
}

KERNEL(measureKept, CopyArgs, THREADS, 4) {
  const Team team = keptEntries(args);
  if (team.leads()) args.rowPtr[team.row] += team.end - team.start;
}

KERNEL(copyKept, CopyArgs, THREADS, 4) {
  const Team team = keptEntries(args);
  if (!team.exists) return;
  const int shift = args.atEnd ? args.rowPtr[team.row + 1] - team.end : args.rowPtr[team.row] - team.start;
  team.each([&](unsigned k) {
    args.colIdx[k + shift] = loadReadOnly(args.A.colIdx + k);
    args.values[k + shift] = loadReadOnly(args.A.values + k);
  });
}
