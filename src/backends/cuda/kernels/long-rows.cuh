// Teams for passes over matrices that may have a few very long rows. Such a pass is two launches of one kernel. The first
// leaves the long rows out. The second has a whole block as its team, and a block for every `longest` entries: each finds
// the row that its first entry lies in, and takes it if the row is long and no block before lies in it too.
#pragma once

#include "teams.cuh"

// The block size of the second launch, so the bound of kernels with a `RowTeam`. The first has THREADS.
constexpr int WIDE_THREADS = 1024;

// The row that a block of the second launch takes, or else `rows`.
DEVICE int longRowOf(const int* rowPtr, int rows, int longest, int block) {
  const int entry = block * longest, row = firstAbove(rowPtr, 1, rows, entry) - 1;
  return rowPtr[row + 1] - rowPtr[row] > longest && entry - rowPtr[row] < longest ? row : rows;
}

// As `warpReduce`, but the lanes may also be all the threads of the block.
template <class V, class Merge = Plus>
DEVICE V teamReduce(V a, int lanes, Merge merge = {}) {
  a = warpReduce(a, lanes, merge);
  if (lanes <= WARP) return a;
  __shared__ V ofWarp[WIDE_THREADS / WARP];
  __syncthreads();
  if (laneIndex() == 0) ofWarp[warpIndex()] = a;
  __syncthreads();
  return warpReduce(ofWarp[laneIndex() & (lanes / WARP - 1)], lanes / WARP, merge);
}

struct RowTeam : Team {
  DEVICE RowTeam(const Rows& A, i64 thread) : Team(A, thread) {
    if (A.longest == 0) return;
    if (lanes > WARP) {
      const int found = longRowOf(A.rowPtr, A.count, A.longest, blockIdx.x);
      exists = found < A.count;
      row = exists ? found : 0;
    } else if (A.rowPtr[row + 1] - A.rowPtr[row] > A.longest) exists = false;
  }

  DEVICE explicit RowTeam(const Rows& A) : RowTeam(A, threadInGrid()) { take(A); }

  template <class V> DEVICE V sum(V a) const { return isIdleBlock() ? a : teamReduce(a, lanes); }
  template <class V> DEVICE V largest(V a) const { return isIdleBlock() ? a : teamReduce(a, lanes, Larger{}); }

 private:
  DEVICE bool isIdleBlock() const { return lanes > WARP && !exists; }
};
