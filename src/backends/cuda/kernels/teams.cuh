// Kernels in which a team of lanes takes a row of a CSR matrix. The host sizes the teams by the lengths of the rows.
#pragma once

#include "memory.cuh"
#include "warp.cuh"

struct Rows {
  const int* rowPtr;
  const int* colIdx;  // null: entry k is in column k
  const T* values;    // null: ones
  i64 count;
  int lanes;    // a power of two, up to WARP
  int longest;  // see long-rows.cuh; zero if no row is longer
};

// The first place from `low` on, and before `high`, whose number in a sorted list is above `value`; or else `high`.
DEVICE int firstAbove(const int* sorted, int low, int high, int value) {
  while (low < high) {
    const int middle = low + (high - low) / 2;
    if (sorted[middle] > value) high = middle;
    else low = middle + 1;
  }
  return low;
}

// Lanes beyond the last row get that row without its entries, so that they can take part in shuffles.
struct Team {
  int row, lanes, member;
  bool exists;
  int start = 0, end = 0;

  DEVICE Team(const Rows& A, i64 thread) : lanes(A.lanes), member(thread & (A.lanes - 1)) {
    const i64 index = thread >> (__ffs(lanes) - 1);
    exists = index < A.count;
    row = exists ? index : A.count - 1;
  }

  DEVICE explicit Team(const Rows& A) : Team(A, threadInGrid()) { take(A); }

  DEVICE void take(const Rows& A) {
    if (!exists) return;
    start = A.rowPtr[row];
    end = A.rowPtr[row + 1];
  }

  // Whether this lane writes the row's results.
  DEVICE bool leads() const { return exists && member == 0; }

  // Calls body(entry) for this lane's share of the row.
  template <class Body>
  DEVICE void each(Body body) const {
#pragma unroll 4
    for (unsigned k = unsigned(start) + member; k < unsigned(end); k += lanes) body(k);
  }

  template <class V> DEVICE V sum(V a) const { return warpReduce(a, lanes); }
  template <class V> DEVICE V largest(V a) const { return warpReduce(a, lanes, Larger{}); }
};
