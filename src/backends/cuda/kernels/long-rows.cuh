// Teams for passes over matrices that may have a few very long rows. Such a pass is two launches of one kernel. The first
// leaves the long rows out. The second has a whole block as its team, and a block for every `longest` entries: each finds
// the row that its first entry lies in, and takes it if the row is long and no block before lies in it too.
#pragma once

#include "teams.cuh"

// The block size of the second launch, so the bound of these kernels. The first has THREADS.
constexpr int WIDE_THREADS = 1024;

struct RowTeam : Team {
  DEVICE RowTeam(const Rows& A, i64 thread) : Team(A, thread) {
    if (A.longest == 0) return;
    if (lanes > WARP) findRow(A);
    else if (A.rowPtr[row + 1] - A.rowPtr[row] > A.longest) exists = false;
  }

  DEVICE explicit RowTeam(const Rows& A) : RowTeam(A, threadInGrid()) { take(A); }

  template <class V> DEVICE V sum(V a) const { return reduce(a, Plus{}); }
  template <class V> DEVICE V largest(V a) const { return reduce(a, Larger{}); }

 private:
  DEVICE void findRow(const Rows& A) {
    const int entry = blockIdx.x * A.longest;
    row = firstAbove(A.rowPtr, 1, A.count, entry) - 1;
    const int first = A.rowPtr[row];
    exists = A.rowPtr[row + 1] - first > A.longest && entry - first < A.longest;
  }

  template <class V, class Merge>
  DEVICE V reduce(V a, Merge merge) const {
    a = warpReduce(a, lanes, merge);
    if (lanes <= WARP || !exists) return a;
    __shared__ V ofWarp[WIDE_THREADS / WARP];
    __syncthreads();
    if (laneIndex() == 0) ofWarp[warpIndex()] = a;
    __syncthreads();
    return warpReduce(ofWarp[laneIndex()], WARP, merge);
  }
};
