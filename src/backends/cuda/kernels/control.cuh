// How kernels take part in a recorded iteration: a guard and coefficients that come from device scalars at the
// start, and sums and scalar arithmetic at the end. `arguments.ts` writes these structs, eight bytes to a field.
#pragma once

#include "script.cuh"

struct Guard {
  const Slot* slot;  // null: always run
  i64 runWhileZero;

  DEVICE bool isClosed() const { return slot && (slot->re == 0) != (runWhileZero != 0); }
};

// (re, im), or re · numerator / denominator if there is a numerator.
struct Coefficient {
  double re, im;
  const Slot* numerator;
  const Slot* denominator;

  DEVICE T value() const {
    if (!numerator) return convert<T>(c128{re, im});
    if constexpr (IS_COMPLEX) return convert<T>(re * (denominator ? divide(*numerator, *denominator) : *numerator));
    else return convert<T>(re * (denominator ? numerator->re / denominator->re : numerator->re));
  }
};

// The real parts of a vector, or one number if there is no vector.
struct Weight {
  const T* vector;
  double constant;
};

// αa + βb, where a term with a zero coefficient is left out, whatever it holds.
DEVICE T combination(T alpha, T a, T beta, T b) {
  if (isZero(beta)) return isZero(alpha) ? T{} : alpha * a;
  return isZero(alpha) ? beta * b : mulAdd(alpha, a, beta * b);
}

// What the last block to finish does. Every block has read the guard and the coefficients by then, so the
// script may change them: that saves an iteration a launch for each piece of scalar arithmetic.
struct Ending {
  double* partials;
  unsigned* arrivals;  // zero between kernels
  Script script;
};

// For thread 0, once its block is done.
DEVICE bool arrivesLast(const Ending& ending) {
  return gridDim.x == 1 || countInOrder(ending.arrivals, gridDim.x - 1) == gridDim.x - 1;
}

// Ends a kernel that sums nothing.
DEVICE void end(const Ending& ending) {
  if (ending.script.count == 0) return;
  __syncthreads();
  if (warpIndex() == 0 && __any_sync(ALL_LANES, threadIdx.x == 0 && arrivesLast(ending))) execute(ending.script);
}

// Merges every thread's `values`, blocks in their order. Returns true in the last block, where thread 0 has them.
template <int N, class Merge>
DEVICE bool mergeOverBlocks(const Ending& ending, double (&values)[N], Merge merge) {
  __shared__ bool isLast;
  blockReduce(values, merge);
  if (threadIdx.x == 0) {
#pragma unroll
    for (int k = 0; k < N; k++) ending.partials[N * blockIdx.x + k] = values[k];
    isLast = arrivesLast(ending);
  }
  __syncthreads();
  if (!isLast || gridDim.x == 1) return isLast;
  constexpr int BATCH = 4;
#pragma unroll
  for (int k = 0; k < N; k++) values[k] = 0;
#pragma unroll 1
  for (unsigned from = threadIdx.x; from < gridDim.x; from += BATCH * THREADS) {
    double loaded[BATCH][N];
#pragma unroll
    for (int i = 0; i < BATCH * N; i++) {
      loaded[i / N][i % N] = loadFresh(ending.partials + N * min(from + i / N * THREADS, gridDim.x - 1) + i % N);
    }
#pragma unroll
    for (int i = 0; i < BATCH * N; i++) {
      if (from + i / N * THREADS < gridDim.x) values[i % N] = merge(values[i % N], loaded[i / N][i % N]);
    }
  }
  blockReduce(values, merge);
  return true;
}

// Ends a kernel by merging every thread's `values`. One thread then calls `store`.
template <int N, class Store, class Merge = Plus>
DEVICE void endWithSums(const Ending& ending, double (&values)[N], Store store, Merge merge = {}) {
  if (!mergeOverBlocks(ending, values, merge) || warpIndex() != 0) return;
  if (threadIdx.x == 0) store();
  execute(ending.script);
}

// Ends a kernel by summing a value, and M real numbers, from every thread into slots. A null slot is left out.
template <int M, class V>
DEVICE void endWithSum(const Ending& ending, V value, Slot* into, const Real* reals, Slot* const* realsInto) {
  constexpr int PARTS = IS_COMPLEX ? 2 : 1;
  double parts[PARTS + M] = {realPart(value)};
  if constexpr (IS_COMPLEX) parts[PARTS - 1] = imaginaryPart(value);
  for (int k = 0; k < M; k++) parts[PARTS + k] = reals[k];
  endWithSums(ending, parts, [&] {
    if (into) *into = {parts[0], IS_COMPLEX ? parts[PARTS - 1] : 0};
    for (int k = 0; k < M; k++) {
      if (realsInto[k]) *realsInto[k] = {parts[PARTS + k], 0};
    }
  });
}

template <class V>
DEVICE void endWithSum(const Ending& ending, V value, Slot* into) {
  endWithSum<0>(ending, value, into, nullptr, nullptr);
}
