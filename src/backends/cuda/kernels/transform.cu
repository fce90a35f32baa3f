// The passes of device/entry-passes.ts. A team of lanes takes a row, and each reads the CSR arrays once.
#include "long-rows.cuh"
#include "modulus.cuh"

DEVICE double sizeAt(const Rows& A, int k) { return modulus(convert<Wide>(A.values[k])); }

DEVICE double sizeOf(const Rows& A, int row, int column) {
  const int k = firstAbove(A.colIdx, A.rowPtr[row], A.rowPtr[row + 1], column) - 1;
  return k >= A.rowPtr[row] && A.colIdx[k] == column ? sizeAt(A, k) : 0;
}

DEVICE bool isUnitRow(const Rows& A, int row) {
  bool hasDiagonal = false;
  for (int k = A.rowPtr[row]; k < A.rowPtr[row + 1]; k++) {
    if (A.colIdx[k] == row) hasDiagonal = true;
    else if (sizeAt(A, k) > 0) return false;
  }
  return hasDiagonal;
}

struct FixingArgs {
  Rows A;
  double dwarfed;
  double* rests;
  T* pivots;  // zero before
};

// The tests are those of `restOfFixingRow` in system/elimination.ts.
KERNEL(findFixingRows, FixingArgs, WIDE_THREADS, 1) {
  const Rows& A = args.A;
  const RowTeam team(A);
  const int i = team.row;
  double pivot = 0, rest = 0;
  team.each([&](unsigned k) {
    if (A.colIdx[k] != i) rest += sizeAt(A, k);
    else {
      pivot = sizeAt(A, k);
      args.pivots[i] = A.values[k];
    }
  });
  pivot = team.sum(pivot);
  rest = team.sum(rest);
  int couplings = !(pivot > 0) || rest > args.dwarfed * pivot;
  if (!couplings && rest > 0) {
    team.each([&](unsigned k) {
      const int j = A.colIdx[k];
      const double share = sizeAt(A, k) / pivot;
      if (j == i || share == 0) return;
      const double back = sizeOf(A, j, i);
      couplings |= back > 0 ? share * back > args.dwarfed * sizeOf(A, j, j) : !isUnitRow(A, j);
    });
  }
  couplings = team.largest(couplings);
  if (team.leads()) args.rests[i] = couplings ? -1 : rest;
}

struct LargestArgs {
  Rows A;
  const double *rowScales, *columnScales;
  i64 byRows, byColumns, ofLarger;
  double* maxima;  // zero before
};

KERNEL(findLargest, LargestArgs, WIDE_THREADS, 1) {
  const RowTeam team(args.A);
  const double scale = args.rowScales[team.row];
  double largest = 0;
  team.each([&](unsigned k) {
    const int j = args.A.colIdx[k];
    const double other = args.columnScales[j], size = scale * sizeAt(args.A, k) * other;
    if (size > largest && (!args.ofLarger || other <= scale)) largest = size;
    if (args.byColumns && (!args.ofLarger || other >= scale)) raise(args.maxima + j, size);
  });
  largest = team.largest(largest);
  if (args.byRows && team.leads()) raise(args.maxima + team.row, largest);
}

struct DeriveArgs {
  Rows A;
  const double* roles;  // null: all are free
  double placeholder;
  const double *rowScales, *columnScales;  // null: ones
  int* rowPtr;  // receives the lengths of the rows, which are summed before the rows are filled
  int* colIdx;
  T* values;

  DEVICE bool isFree(int i) const { return !roles || roles[i] == 0; }
};

KERNEL(countKept, DeriveArgs, WIDE_THREADS, 1) {
  const RowTeam team(args.A);
  int kept = 0;
  team.each([&](unsigned k) { kept += args.isFree(args.A.colIdx[k]); });
  kept = team.sum(kept);
  if (team.leads()) args.rowPtr[team.row] = args.isFree(team.row) ? kept : 1;
}

// The entries stay in order, so a team goes through its row in steps, and its lanes vote on which they keep.
KERNEL(fillKept, DeriveArgs, THREADS, 4) {
  Team team(args.A, threadInGrid());
  const int i = team.row;
  int place = args.rowPtr[i];
  if (args.isFree(i)) team.take(args.A);
  else if (team.leads()) {
    args.colIdx[place] = i;
    args.values[place] = convert<T>(args.placeholder);
  }
  const unsigned ofTeam = ALL_LANES >> (WARP - team.lanes) << (laneIndex() - team.member);
  for (i64 k = i64(team.start) + team.member; __any_sync(ALL_LANES, k < team.end); k += team.lanes) {
    const int j = k < team.end ? args.A.colIdx[k] : -1;
    const bool keeps = j >= 0 && args.isFree(j);
    const unsigned kept = __ballot_sync(ALL_LANES, keeps) & ofTeam;
    if (keeps) {
      const int at = place + __popc(kept & ((1u << laneIndex()) - 1));
      const T value = args.A.values[k];
      args.colIdx[at] = j;
      args.values[at] = args.rowScales ? convert<T>(args.columnScales[j] * (args.rowScales[i] * convert<Wide>(value))) : value;
    }
    place += __popc(kept);
  }
}
