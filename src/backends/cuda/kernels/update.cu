// Subtracts the product of some columns of a front's panels from later columns, on and below the diagonal: L·Wᵀ on
// side 0, and W·Lᵀ on side 1. Nearly all the arithmetic of a factorization is here.
//
// A block takes a square of 64×64 entries, and each of its four warps a quarter, in registers. The panels pass through
// shared memory in slices, the next being loaded while the last is multiplied. That is 64 products for each two values
// read. With TENSOR_CORES the warps multiply by `mma`.
#include "fronts.cuh"
#ifdef TENSOR_CORES
#include <tensor-cores.cuh>
#endif

constexpr int SQUARE = 64, QUARTER = SQUARE / 2, BLOCK_THREADS = 4 * WARP;
constexpr int DEPTH = sizeof(T) == 16 ? 8 : 16;
constexpr int LOADS = SQUARE * DEPTH / BLOCK_THREADS;
constexpr int RESIDENT_BLOCKS = sizeof(T) == 16 ? 2 : 3;

// The padding puts the four columns that half a warp reads at once into different banks.
using Slice = T[DEPTH][SQUARE + (sizeof(T) == 16 ? 2 : 4)];

// Entry [i][j] of a lane is in the quarter's row 8i + lane / 4 and its column `columnOf(j)`.
using Sums = T[4][8];
DEVICE int columnOf(int j) { return j / 2 * 8 + laneIndex() % 4 * 2 + j % 2; }

#ifdef TENSOR_CORES
DEVICE void multiplyAdd(f64* top, f64* bottom, f64 a0, f64 a1, f64 b) {
  multiplyInWarp(top[0], top[1], bottom[0], bottom[1], a0, a1, b);
}

DEVICE void multiplyAdd(c128* top, c128* bottom, c128 a0, c128 a1, c128 b) {
  multiplyInWarp(top[0].re, top[1].re, bottom[0].re, bottom[1].re, a0.re, a1.re, b.re);
  multiplyInWarp(top[0].im, top[1].im, bottom[0].im, bottom[1].im, a0.re, a1.re, b.im);
  multiplyInWarp(top[0].re, top[1].re, bottom[0].re, bottom[1].re, a0.im, a1.im, -b.im);
  multiplyInWarp(top[0].im, top[1].im, bottom[0].im, bottom[1].im, a0.im, a1.im, b.re);
}
#endif

// Four columns of the slices, from k on.
DEVICE void multiplySlices(Sums& sums, const Slice& A, const Slice& B, int k, int row, int column) {
  const int group = laneIndex() / 4;
#ifdef TENSOR_CORES
  k += laneIndex() % 4;
  T a[4];
#pragma unroll
  for (int i = 0; i < 4; i++) a[i] = A[k][row + 8 * i + group];
#pragma unroll
  for (int j = 0; j < 4; j++) {
    const T b = B[k][column + 8 * j + group];
#pragma unroll
    for (int i = 0; i < 4; i += 2) multiplyAdd(&sums[i][2 * j], &sums[i + 1][2 * j], a[i], a[i + 1], b);
  }
#else
#pragma unroll 1
  for (const int end = k + 4; k < end; k++) {
#pragma unroll
    for (int j = 0; j < 8; j++) {
#pragma unroll
      for (int i = 0; i < 4; i++) sums[i][j] = mulAdd(A[k][row + 8 * i + group], B[k][column + columnOf(j)], sums[i][j]);
    }
  }
#endif
}

// The square at (row, column), as far as `columnEnd`, less the product of the panels' columns `from` up to `to`.
DEVICE void updateSquare(const Tree& tree, const Front& front, int side, int row, int column, int columnEnd, int from,
                         int to) {
  __shared__ Slice A[2], B[2];
  const i64 order = front.order;
  const int across = threadIdx.x % SQUARE, along = threadIdx.x / SQUARE * LOADS;
  // Lines past the edge repeat the last one, and their results are not stored.
  const T* nextOfA = tree.panel(front, side) + (from + along) * order + min(row + across, front.order - 1);
  const T* nextOfB = tree.panel(front, 1 - side) + (from + along) * order + min(column + across, columnEnd - 1);
  T a[LOADS], b[LOADS];
  const auto load = [&](int k) {
#pragma unroll
    for (int l = 0; l < LOADS; l++) {
      a[l] = k + along + l < to ? loadReadOnly(nextOfA + l * order) : T{};
      b[l] = k + along + l < to ? loadReadOnly(nextOfB + l * order) : T{};
    }
    nextOfA += DEPTH * order;
    nextOfB += DEPTH * order;
  };
  const int ownRow = warpIndex() % 2 * QUARTER, ownColumn = warpIndex() / 2 * QUARTER;
  const bool isNeeded = row + ownRow < order && column + ownColumn < min(columnEnd, row + ownRow + QUARTER);
  Sums sums = {};
  load(from);
  for (int k = from, stage = 0; k < to; k += DEPTH, stage ^= 1) {
#pragma unroll
    for (int l = 0; l < LOADS; l++) A[stage][along + l][across] = a[l], B[stage][along + l][across] = b[l];
    __syncthreads();
    load(k + DEPTH);
    if (!isNeeded) continue;
#pragma unroll
    for (int l = 0; l < DEPTH; l += 4) multiplySlices(sums, A[stage], B[stage], l, ownRow, ownColumn);
  }
  if (!isNeeded) return;

  const int firstRow = row + ownRow + laneIndex() / 4;
  const auto forOwn = [&](auto body) {
#pragma unroll
    for (int j = 0; j < 8; j++) {
      const int at = column + ownColumn + columnOf(j);
      T* entries = tree.column(front, side, min(at, columnEnd - 1)) + firstRow;
#pragma unroll
      for (int i = 0; i < 4; i++) {
        if (at < columnEnd && firstRow + 8 * i >= at && firstRow + 8 * i < order) body(entries[8 * i], sums[i][j]);
      }
    }
  };
  // All reads come before the first write, so that they overlap.
  forOwn([](T& entry, T& sum) { sum = entry - sum; });
  forOwn([](T& entry, T& sum) { entry = sum; });
}

struct PanelArgs {
  Tree tree;
  i64 firstBlock, firstTile;
  i64 done, width;
  i64 squaresAcross;
};

// Within the panels: the `width` tiles of columns before tile number `done` update as many from there on. The grid has a
// row of squares for each tile of rows, which is more than enough.
KERNEL(updatePanel, PanelArgs, BLOCK_THREADS, RESIDENT_BLOCKS) {
  const Tree& tree = args.tree;
  const unsigned block = args.firstBlock + blockIdx.x, square = block / tree.sides(), across = args.squaresAcross;
  const Tile tile = tree.tiles[args.firstTile + square / across];
  if (tile.index < square % across) return;
  const Front front = tree.fronts[tile.front];
  const auto startOf = [&](int index) {
    return index < front.pivotTiles ? tree.tiles[front.firstTile + index].start : front.pivots;
  };
  const int start = startOf(args.done), from = startOf(args.done - args.width), end = startOf(args.done + args.width);
  const int row = start + tile.index * SQUARE, column = start + square % across * SQUARE;
  if (row < front.order && column < end) updateSquare(tree, front, block % tree.sides(), row, column, end, from, start);
}

struct alignas(8) UpdateSquare {
  int front;
  unsigned short row, column;
};

struct RestArgs {
  Tree tree;
  i64 firstBlock;
  const UpdateSquare* squares;
};

// The update matrices, by all of their fronts' pivots.
KERNEL(updateRest, RestArgs, BLOCK_THREADS, RESIDENT_BLOCKS) {
  const Tree& tree = args.tree;
  const unsigned block = args.firstBlock + blockIdx.x;
  const UpdateSquare square = args.squares[block / tree.sides()];
  const Front front = tree.fronts[square.front];
  const int row = front.pivots + square.row * SQUARE, column = front.pivots + square.column * SQUARE;
  updateSquare(tree, front, block % tree.sides(), row, column, front.order, 0, front.pivots);
}
