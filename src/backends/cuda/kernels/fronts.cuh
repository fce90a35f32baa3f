// The fronts of a multifrontal factorization, as direct/schedule.ts lays them out.
//
// A front has two panels of `order` rows and `pivots` columns, stored by columns: L, and W = (DU)ᵀ, so that eliminating
// its pivots subtracts L·Wᵀ from the rest. For a symmetric matrix W is the mirror of L·D, and is not kept. The update
// matrix is a packed lower triangle, and for LU a second one for the transposed upper half. A side is a panel with its
// triangle: 0 for L, and 1 for W.
//
// The rows of a front are cut into tiles. Pivots are chosen within the diagonal block of one tile, and only that block
// is stored in their order: with unit triangles, it is Pᵀ·L·D·Wᵀ.
#pragma once

#include "memory.cuh"
#include "warp.cuh"

constexpr int TILE = WARP;

enum Pivoting { DEFINITE, SYMMETRIC, BY_ROWS };

struct Front {
  i64 panels[2], update;  // where they start in the storage
  int pivots, order;
  int position;  // of its first pivot in the whole matrix
  int firstRow;  // of its update rows, among those of all fronts
  int firstTile, pivotTiles;
  int firstChild, nextSibling;  // or −1

  DEVICE int updateRows() const { return order - pivots; }
  DEVICE int tiles() const { return pivotTiles + (updateRows() + TILE - 1) / TILE; }
};

struct alignas(16) Tile {
  int front, index;
  int start, size;
};

// One step of the elimination. Both count from the step's own position.
struct alignas(8) Choice {
  int source;   // the row that it took
  int partner;  // the other step of a 2×2 pivot, or 0
};

// A row of D, or of its inverse.
struct PivotRow {
  T own, ofPartner;
};

struct Tree {
  const Front* fronts;
  const Tile* tiles;
  T* storage;
  Choice* choices;
  PivotRow* inverses;
  // For each row of each front, a list of the children's update rows that are added to it. They count from 1.
  int* firstSource;
  int* nextSource;
  i64 n, pivoting, isHermitian;

  DEVICE int sides() const { return pivoting == BY_ROWS ? 2 : 1; }
  DEVICE T mirror(T a) const { return isHermitian ? conjugate(a) : a; }
  DEVICE T* panel(const Front& front, int side) const { return storage + (side ? front.panels[1] : front.panels[0]); }

  DEVICE int& sourcesOf(const Front& front, int row) const {
    return firstSource[row < front.pivots ? front.position + row : n + front.firstRow + (row - front.pivots)];
  }

  // Column j of a side, indexed by the front's rows from j on.
  DEVICE T* column(const Front& front, int side, int j) const {
    if (j < front.pivots) return panel(front, side) + i64(j) * front.order;
    const i64 rows = front.updateRows(), k = j - front.pivots;
    return storage + (front.update + side * (rows * (rows + 1) / 2) + k * rows - k * (k + 1) / 2 - front.pivots);
  }
};

// The strict lower triangle of a tile's diagonal block, in shared memory. Rows past the tile's end are zero.
struct UnitTriangle {
  T values[TILE * (TILE - 1) / 2];

  DEVICE T& at(int i, int j) { return values[i * (i - 1) / 2 + j]; }

  // By one warp, which must then synchronize.
  DEVICE void load(const T* panel, int order, const Tile& tile) {
    const int i = laneIndex();
    const T* row = panel + i64(tile.start) * order + tile.start + i;
    const int end = i < tile.size ? i : 0;
    T entries[TILE - 1];
#pragma unroll
    for (int j = 0; j < TILE - 1; j++) entries[j] = j < end ? row[i64(j) * order] : T{};
#pragma unroll
    for (int j = 0; j < TILE - 1; j++) {
      if (j < i) at(i, j) = entries[j];
    }
  }
};

template <class R> DEVICE R negated(R a) { return -a; }
template <class R> DEVICE Complex<R> negated(Complex<R> a) { return {-a.re, -a.im}; }
DEVICE Real magnitude(T a) { return IS_COMPLEX ? fabs(realPart(a)) + fabs(imaginaryPart(a)) : fabs(realPart(a)); }

DEVICE T quotient(T a, T b) {
  if constexpr (IS_COMPLEX) return convert<T>(divide(convert<c128>(a), convert<c128>(b)));
  else return convert<T>(realPart(a) / realPart(b));
}

// What a factorization found. Every word starts as zero and only grows, so the least of something is kept inverted.
struct Report {
  unsigned perturbed;
  unsigned firstIndefinite;
  unsigned smallestPivot, largestMultiplier;  // the bits of floats
  unsigned smallestRow, largestRow;
};

DEVICE void noteLargest(unsigned* word, unsigned value) {
  if (value > loadRelaxed(word)) atomicMax(word, value);
}

DEVICE void noteLargest(unsigned* word, float size) { noteLargest(word, __float_as_uint(size)); }
DEVICE void noteSmallest(unsigned* word, float size) { noteLargest(word, ~__float_as_uint(size)); }
