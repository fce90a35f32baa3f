// The arguments of the dense products of device/blocks.ts.
#pragma once

#include "memory.cuh"
#include "warp.cuh"

struct Blocks {
  T* const* vectors;  // those of X, and then those of Y
  i64 xCount, yCount, length;

  DEVICE const T* x(int j) const { return vectors[min(j, int(xCount) - 1)]; }
  DEVICE T* y(int k) const { return vectors[xCount + min(k, int(yCount) - 1)]; }
};

struct InnerProductsArgs {
  Blocks of;
  i64 shares;      // of the rows. Consecutive blocks have the same share, and so find their rows in the L2 cache
  Wide* partials;  // a matrix for each share
};

struct CombineArgs {
  Blocks of;
  const T* coefficients;  // for each SUMS vectors of Y, by the vectors of X, and padded with zeros
};
