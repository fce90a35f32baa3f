// The dense products of device/blocks.ts on the tensor cores, for f64. Operands go from memory straight into the
// registers of `multiplyInWarp`, 16 bytes at a time: the order of the rows within a tile is free, so a lane takes
// neighbouring ones. Bytes: each vector once for each group of tiles, and for LOBPCG's ten pairs there is one group.
#include <tensor-cores.cuh>

#include "blocks.cuh"

// The rows `row` and `row + 1`, or zeros beyond the end. A vector's memory is a whole number of packs.
DEVICE Pack<2> loadPair(const T* vector, i64 row, i64 length) {
  Pack<2> pair = loadReadOnly(asPack<2>(vector + (row < length ? row : 0)));
  if (row >= length) pair.at[0] = 0;
  if (row + 1 >= length) pair.at[1] = 0;
  return pair;
}

// A block sums 16·DOWN by 8·ACROSS inner products, and each of its warps takes TURN_ROWS rows at a time.
constexpr int DOWN = 3, ACROSS = 3, TURN_PAIRS = 2, TURN_ROWS = 8 * TURN_PAIRS;

KERNEL(innerProducts, InnerProductsArgs, THREADS, 1) {
  const Blocks& of = args.of;
  const int groups = gridDim.x / args.shares, share = blockIdx.x / groups, group = blockIdx.x % groups;
  const int across = (of.yCount + 8 * ACROSS - 1) / (8 * ACROSS);
  const int top = group / across * 16 * DOWN, left = group % across * 8 * ACROSS;
  const int g = laneIndex() / 4, t = laneIndex() % 4;
  const T* vectors[2 * DOWN + ACROSS];
#pragma unroll
  for (int j = 0; j < 2 * DOWN; j++) vectors[j] = of.x(top + 8 * j + g);
#pragma unroll
  for (int k = 0; k < ACROSS; k++) vectors[2 * DOWN + k] = of.y(left + 8 * k + g);
  T sums[2 * DOWN][2 * ACROSS] = {};
#pragma unroll 1
  for (i64 first = (share * WARPS + warpIndex()) * TURN_ROWS; first < of.length; first += args.shares * WARPS * TURN_ROWS) {
    Pack<2> pairs[2 * DOWN + ACROSS][TURN_PAIRS];
#pragma unroll
    for (int v = 0; v < 2 * DOWN + ACROSS; v++) {
#pragma unroll
      for (int p = 0; p < TURN_PAIRS; p++) pairs[v][p] = loadPair(vectors[v], first + 8 * p + 2 * t, of.length);
    }
#pragma unroll
    for (int j = 0; j < 2 * DOWN; j += 2) {
      if (top + 8 * j >= of.xCount) continue;
#pragma unroll
      for (int k = 0; k < ACROSS; k++) {
        if (left + 8 * k >= of.yCount) continue;
#pragma unroll
        for (int e = 0; e < 2 * TURN_PAIRS; e++) {
          const auto value = [&](int v) { return pairs[v][e / 2].at[e % 2]; };
          T *upper = sums[j] + 2 * k, *lower = sums[j + 1] + 2 * k;
          multiplyInWarp(upper[0], upper[1], lower[0], lower[1], value(j), value(j + 1), value(2 * DOWN + k));
        }
      }
    }
  }
  // The warps add their sums in turn, and the last stores them.
  __shared__ T running[2 * DOWN][2 * ACROSS][WARP];
#pragma unroll 1
  for (int warp = 0; warp < WARPS; warp++) {
#pragma unroll
    for (int j = 0; j < 2 * DOWN; j++) {
#pragma unroll
      for (int k = 0; k < 2 * ACROSS; k++) {
        if (warp != warpIndex()) continue;
        const T sum = running[j][k][laneIndex()] = sums[j][k] + (warp > 0 ? running[j][k][laneIndex()] : 0);
        const int x = top + 8 * j + g, y = left + k / 2 * 8 + 2 * t + k % 2;
        if (warp == WARPS - 1 && x < of.xCount && y < of.yCount) args.partials[(share * of.yCount + y) * of.xCount + x] = sum;
      }
    }
    __syncthreads();
  }
}

// A warp sums WARP_ROWS rows of SUMS vectors of Y, from 4·BATCH vectors of X at a time. Consecutive blocks take the same
// rows. The coefficients are padded to a multiple of four vectors of X.
constexpr int SUMS = 32, BATCH = 6, WARP_ROWS = 16;

KERNEL(combine, CombineArgs, THREADS, 3) {
  const Blocks& of = args.of;
  const int groups = (of.yCount + SUMS - 1) / SUMS, left = blockIdx.x % groups * SUMS;
  const int g = laneIndex() / 4, t = laneIndex() % 4, padded = (of.xCount + 3) / 4 * 4;
  const i64 first = (i64(blockIdx.x / groups) * WARPS + warpIndex()) * WARP_ROWS;
  if (first >= of.length) return;
  // This lane's vectors of Y are left + 4g + k. Its rows are two from first + 2t, and two that are 8 further on, so that
  // each store fills whole sectors.
  T sums[4][4] = {};
#pragma unroll 1
  for (int from = 0; from < of.xCount; from += 4 * BATCH) {
    Pack<2> pairs[BATCH];
#pragma unroll
    for (int b = 0; b < BATCH; b++) pairs[b] = loadPair(of.x(from + 4 * b + t), first + g / 2 * 2 + g % 2 * 8, of.length);
#pragma unroll
    for (int b = 0; b < BATCH; b++) {
      if (from + 4 * b >= of.xCount) continue;
#pragma unroll
      for (int k = 0; k < 4; k += 2) {
        const Pack<2> c = loadReadOnly(asPack<2>(args.coefficients + left * padded + (from + 4 * b + t) * SUMS + 4 * g + k));
#pragma unroll
        for (int e = 0; e < 2; e++) {
          multiplyInWarp(sums[k][e], sums[k][e + 2], sums[k + 1][e], sums[k + 1][e + 2], c.at[0], c.at[1], pairs[b].at[e]);
        }
      }
    }
  }
#pragma unroll
  for (int k = 0; k < 4; k++) {
    if (left + 4 * g + k >= of.yCount) continue;
    T* y = of.y(left + 4 * g + k);
#pragma unroll
    for (int i = 0; i < 4; i += 2) {
      const i64 row = first + 2 * t + 4 * i;
      if (row + 1 < of.length) *asPack<2>(y + row) = {{sums[k][i], sums[k][i + 1]}};
      else if (row < of.length) y[row] = sums[k][i];
    }
  }
}
