// C = A·B for sparse matrices, by merging the sorted rows of B that a row of A names (Gremse and others, 2015).
// Each lane of a team keeps up to CURSORS of those rows in registers. At each step the team finds the least column,
// and sums the terms that have it in a fixed order. So C comes out sorted, with no table and no atomic.
// The host cuts longer rows of A into pieces, whose products a second multiplication adds. Where such rows are few, it
// first sets them apart, so that the others are multiplied only once.
//
// A team takes a step for each entry of its row of C. So where a row may be very long, the host has the rows cut into
// segments, each a range of the columns of C with a team of its own.
#include "long-rows.cuh"

constexpr int CURSORS = 8;
constexpr int EXHAUSTED = 0x7fffffff;

struct MultiplyArgs {
  Rows A;
  Rows B;       // without pointers: the identity
  int* rowPtr;  // receives the lengths of the rows, which are summed before the rows are filled
  int* colIdx;
  T* values;
  // With segments, those are what `rowPtr` counts and the teams take.
  const int* firstSegment;  // of each row
  const int* segmentRow;
};

struct Least {
  DEVICE int operator()(int a, int b) const { return min(a, b); }
};

// Narrows a team's cursors to one of `count` equal ranges of the columns that they span.
DEVICE void keepSegment(const Rows& B, const Team& team, int segment, int count, int (&at)[CURSORS], int (&end)[CURSORS]) {
  int least = EXHAUSTED, most = -1;
#pragma unroll
  for (int c = 0; c < CURSORS; c++) {
    if (count == 1 || at[c] >= end[c]) continue;
    least = min(least, B.colIdx[at[c]]);
    most = max(most, B.colIdx[end[c] - 1]);
  }
  least = warpReduce(least, team.lanes, Least{});
  const i64 width = i64(team.largest(most)) + 1 - least;
  if (count == 1) return;
#pragma unroll
  for (int c = 0; c < CURSORS; c++) {
    at[c] = firstAbove(B.colIdx, at[c], end[c], least + width * segment / count - 1);
    end[c] = firstAbove(B.colIdx, at[c], end[c], least + width * (segment + 1) / count - 1);
  }
}

template <bool FILLS, bool IN_SEGMENTS>
DEVICE void mergeRows(const MultiplyArgs& args) {
  const Rows &A = args.A, &B = args.B;
  Team team(A, threadInGrid());
  const int task = team.row;
  if (IN_SEGMENTS) team.row = args.segmentRow[task];
  team.take(A);
  // A longer row has been set apart.
  if (team.end - team.start > CURSORS * team.lanes) team.end = team.start;
  int at[CURSORS] = {}, end[CURSORS] = {}, column[CURSORS];
  T factor[CURSORS], value[CURSORS];
  const auto fetch = [&](int c) {
    column[c] = EXHAUSTED;
    if (at[c] >= end[c]) return;
    column[c] = B.rowPtr ? loadReadOnly(B.colIdx + at[c]) : at[c];
    if (FILLS && B.rowPtr) value[c] = loadReadOnly(B.values + at[c]);
  };
#pragma unroll
  for (int c = 0; c < CURSORS; c++) {
    const int k = c * team.lanes + team.member;
    const bool isEntry = k < team.end - team.start;
    factor[c] = !isEntry ? 0 : A.values ? loadReadOnly(A.values + team.start + k) : 1;
    at[c] = !isEntry ? 0 : A.colIdx ? loadReadOnly(A.colIdx + team.start + k) : team.start + k;
    value[c] = 1;
  }
#pragma unroll
  for (int c = 0; c < CURSORS; c++) {
    const int row = at[c];
    end[c] = factor[c] == 0 ? 0 : B.rowPtr ? loadReadOnly(B.rowPtr + row + 1) : row + 1;
    if (factor[c] != 0 && B.rowPtr) at[c] = loadReadOnly(B.rowPtr + row);
  }
  if (IN_SEGMENTS) {
    const int first = args.firstSegment[team.row];
    keepSegment(B, team, task - first, args.firstSegment[team.row + 1] - first, at, end);
  }
#pragma unroll
  for (int c = 0; c < CURSORS; c++) fetch(c);

  int place = FILLS ? args.rowPtr[task] : 0;
  for (;;) {
    int least = column[0];
#pragma unroll
    for (int c = 1; c < CURSORS; c++) least = min(least, column[c]);
    least = warpReduce(least, team.lanes, Least{});
    const bool goesOn = least != EXHAUSTED;
    if (team.lanes == 1 ? !goesOn : !__any_sync(ALL_LANES, goesOn)) break;
    T sum = 0;
#pragma unroll
    for (int c = 0; c < CURSORS; c++) {
      if (!goesOn || column[c] != least) continue;
      if (FILLS) sum = mulAdd(factor[c], value[c], sum);
      at[c]++;
      fetch(c);
    }
    if (FILLS) sum = team.sum(sum);
    if (FILLS && goesOn && team.member == 0) {
      args.colIdx[place] = least;
      args.values[place] = sum;
    }
    place += goesOn;
  }
  if (!FILLS && team.leads()) args.rowPtr[task] = place;
}

KERNEL(countProduct, MultiplyArgs, THREADS, 4) { mergeRows<false, false>(args); }
KERNEL(fillProduct, MultiplyArgs, THREADS, 3) { mergeRows<true, false>(args); }
KERNEL(countInSegments, MultiplyArgs, THREADS, 4) { mergeRows<false, true>(args); }
KERNEL(fillInSegments, MultiplyArgs, THREADS, 3) { mergeRows<true, true>(args); }

struct SegmentArgs {
  Rows A;
  const int* pointers;  // those of B while the segments are counted, and then those of the segments
  i64 mostTerms;
  int* firstSegment;  // receives each row's number of segments, which are summed before the segments are laid
  int* out;
};

KERNEL(countSegments, SegmentArgs, THREADS, 4) {
  Team team(args.A);
  if (team.end - team.start > CURSORS * team.lanes) team.end = team.start;
  u64 terms = 0;
  team.each([&](unsigned k) {
    const int j = args.A.colIdx ? args.A.colIdx[k] : k;
    if (!args.A.values || args.A.values[k] != 0) terms += args.pointers[j + 1] - args.pointers[j];
  });
  terms = team.sum(terms);
  if (team.leads()) args.firstSegment[team.row] = 1 + terms / args.mostTerms;
}

// Gives each segment its row.
KERNEL(laySegments, SegmentArgs, THREADS, 4) {
  const i64 row = threadInGrid();
  if (row >= args.A.count) return;
  for (int k = args.firstSegment[row], end = args.firstSegment[row + 1]; k < end; k++) args.out[k] = row;
}

// Gives each row its length.
KERNEL(joinSegments, SegmentArgs, THREADS, 4) {
  const i64 row = threadInGrid();
  if (row < args.A.count) args.out[row] = args.pointers[args.firstSegment[row + 1]] - args.pointers[args.firstSegment[row]];
}

struct ApartArgs {
  Rows A;
  i64 longest;
  int* index;    // 1 for a row that is longer, and once they are summed, its number among those
  int* starts;   // likewise its length, and then where its entries go
  int* rowsApart;
  int* rowPtr;
  int* colIdx;
  T* values;
};

KERNEL(markApart, ApartArgs, THREADS, 4) {
  const Team team(args.A);
  if (!team.leads()) return;
  const bool isApart = team.end - team.start > args.longest;
  args.index[team.row] = isApart;
  args.starts[team.row] = isApart ? team.end - team.start : 0;
}

// Makes a matrix of those rows.
KERNEL(copyApart, ApartArgs, WIDE_THREADS, 1) {
  RowTeam team(args.A, threadInGrid());
  const int index = args.index[team.row], start = args.starts[team.row];
  if (args.index[team.row + 1] == index) return;
  team.take(args.A);
  team.each([&](unsigned k) {
    args.colIdx[start + k - team.start] = args.A.colIdx ? args.A.colIdx[k] : k;
    if (args.values) args.values[start + k - team.start] = args.A.values[k];
  });
  if (!team.leads()) return;
  args.rowsApart[index] = team.row;
  args.rowPtr[index + 1] = args.starts[team.row + 1];
  if (index == 0) args.rowPtr[0] = 0;
}

struct RejoinArgs {
  Rows product;  // of the rows that were set apart
  const int* rowsApart;
  const int* firstSegment;  // null: a row is one task
  int* pointers;            // of the tasks of the whole product
  int* colIdx;
  T* values;

  DEVICE int taskOf(int index) const { return firstSegment ? firstSegment[rowsApart[index]] : rowsApart[index]; }
};

KERNEL(countApart, RejoinArgs, THREADS, 4) {
  const Team team(args.product);
  if (team.leads()) args.pointers[args.taskOf(team.row)] = team.end - team.start;
}

KERNEL(fillApart, RejoinArgs, WIDE_THREADS, 1) {
  const RowTeam team(args.product);
  const int start = args.pointers[args.taskOf(team.row)];
  team.each([&](unsigned k) {
    args.colIdx[start + k - team.start] = args.product.colIdx[k];
    args.values[start + k - team.start] = args.product.values[k];
  });
}

struct CutArgs {
  Rows A;
  i64 longest;
  int* firstPiece;  // receives each row's number of pieces, which are summed before the pieces are laid
  int* piecePtr;
};

KERNEL(countPieces, CutArgs, THREADS, 4) {
  const Team team(args.A);
  if (team.leads()) args.firstPiece[team.row] = (team.end - team.start + args.longest - 1) / args.longest;
}

KERNEL(layPieces, CutArgs, WIDE_THREADS, 1) {
  const RowTeam team(args.A);
  if (team.leads() && team.row == 0) args.piecePtr[0] = 0;
  int* ends = args.piecePtr + args.firstPiece[team.row] + 1;
  for (i64 piece = team.member; piece * args.longest < team.end - team.start; piece += team.lanes) {
    ends[piece] = min(team.start + (piece + 1) * args.longest, i64(team.end));
  }
}
