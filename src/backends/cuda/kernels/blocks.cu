// The dense products of device/blocks.ts. Lanes run along the rows, so every load is coalesced, and no kernel uses
// shared memory: the warps of a block take the same rows at about the same time, and meet in the L1 cache.
#include "blocks.cuh"

// A warp's part of the inner products, and the vectors of Y that a thread sums at a time.
constexpr int DOWN = IS_COMPLEX ? 4 : 8, ACROSS = 4, SUMS = IS_COMPLEX ? 8 : 16;

KERNEL(innerProducts, InnerProductsArgs, THREADS, 2) {
  const Blocks& of = args.of;
  const int groups = gridDim.x / args.shares, share = blockIdx.x / groups;
  const int part = blockIdx.x % groups * WARPS + warpIndex(), across = (of.yCount + ACROSS - 1) / ACROSS;
  const int top = part / across * DOWN, left = part % across * ACROSS;
  if (top >= of.xCount) return;
  const T* xs[DOWN];
  const T* ys[ACROSS];
#pragma unroll
  for (int j = 0; j < DOWN; j++) xs[j] = of.x(top + j);
#pragma unroll
  for (int k = 0; k < ACROSS; k++) ys[k] = of.y(left + k);
  T sums[DOWN * ACROSS] = {};
#pragma unroll 1
  for (i64 i = share * WARP + laneIndex(); i < of.length; i += args.shares * WARP) {
    T y[ACROSS];
#pragma unroll
    for (int k = 0; k < ACROSS; k++) y[k] = loadReadOnly(ys[k] + i);
#pragma unroll
    for (int j = 0; j < DOWN; j++) {
      const T x = conjugate(loadReadOnly(xs[j] + i));
#pragma unroll
      for (int k = 0; k < ACROSS; k++) sums[j + DOWN * k] = mulAdd(x, y[k], sums[j + DOWN * k]);
    }
  }
  // Each exchange halves the sums that a lane holds, until lane l has the whole of sum l.
  Wide wide[DOWN * ACROSS];
#pragma unroll
  for (int e = 0; e < DOWN * ACROSS; e++) wide[e] = convert<Wide>(sums[e]);
#pragma unroll
  for (int half = DOWN * ACROSS / 2; half > 0; half /= 2) {
    const bool isUpper = laneIndex() & half;
#pragma unroll
    for (int e = 0; e < half; e++) {
      wide[e] = (isUpper ? wide[e + half] : wide[e]) + shuffleXor(isUpper ? wide[e] : wide[e + half], half);
    }
  }
  if constexpr (DOWN * ACROSS < WARP) wide[0] = wide[0] + shuffleXor(wide[0], DOWN * ACROSS);
  const int j = top + laneIndex() % DOWN, k = left + laneIndex() / DOWN;
  if (laneIndex() < DOWN * ACROSS && j < of.xCount && k < of.yCount) {
    args.partials[(share * of.yCount + k) * of.xCount + j] = wide[0];
  }
}

struct AddSharesArgs {
  const Wide* partials;
  i64 shares, entries;
  Wide* sums;
};

// A thread adds up one entry, in the order of the shares.
KERNEL(addShares, AddSharesArgs, THREADS, 1) {
  const i64 entry = threadInGrid();
  if (entry >= args.entries) return;
  Wide sum = {};
#pragma unroll 16
  for (int share = 0; share < args.shares; share++) sum = sum + args.partials[share * args.entries + entry];
  args.sums[entry] = sum;
}

// A thread sums two rows of SUMS vectors of Y. Consecutive blocks take the same rows.
KERNEL(combine, CombineArgs, THREADS, 2) {
  const Blocks& of = args.of;
  const int groups = (of.yCount + SUMS - 1) / SUMS, group = blockIdx.x % groups;
  const i64 upper = i64(blockIdx.x / groups) * 2 * THREADS + threadIdx.x, lower = upper + THREADS;
  if (upper >= of.length) return;
  const i64 second = lower < of.length ? lower : upper;
  const T* coefficients = args.coefficients + group * of.xCount * SUMS;
  T sums[2][SUMS] = {};
#pragma unroll 4
  for (int j = 0; j < of.xCount; j++) {
    const T* x = of.vectors[j];
    const T a = loadReadOnly(x + upper), b = loadReadOnly(x + second);
#pragma unroll
    for (int k = 0; k < SUMS; k += PACK) {
      const Pack<PACK> c = loadReadOnly(asPack<PACK>(coefficients + j * SUMS + k));
#pragma unroll
      for (int e = 0; e < PACK; e++) {
        sums[0][k + e] = mulAdd(a, c.at[e], sums[0][k + e]);
        sums[1][k + e] = mulAdd(b, c.at[e], sums[1][k + e]);
      }
    }
  }
#pragma unroll
  for (int k = 0; k < SUMS; k++) {
    if (group * SUMS + k >= of.yCount) continue;
    T* y = of.y(group * SUMS + k);
    y[upper] = sums[0][k];
    y[second] = sums[1][k];
  }
}

struct RandomArgs {
  Real* parts;
  i64 count, first, seed;
};

DEVICE unsigned mix(unsigned word) {
  word = (word ^ word >> 16) * 0x85ebca6bu;
  word = (word ^ word >> 13) * 0xc2b2ae35u;
  return word ^ word >> 16;
}

// The numbers of `randomValues` in gallery/random.ts, bit for bit. A thread makes one.
KERNEL(randomParts, RandomArgs, THREADS, 4) {
  const i64 at = threadInGrid();
  const unsigned inner = mix(args.seed + 0x9e3779b9u), outer = mix(inner ^ mix(0x7f4a7c15u));
  const unsigned index = args.first + at, high = mix(mix(index ^ inner) ^ outer);
  const unsigned low = (high ^ index) * 0x2c1b3c6du >> 12;
  if (at < args.count) args.parts[at] = 2 * ((high + (low + 0.5) * 0x1p-20) * 0x1p-32) - 1;
}
