// The panels of device/blocks.ts. A thread takes 16 bytes of a row of a panel, so the threads of a row share each entry
// of the matrix, and read neighbouring values for it.
// Bytes of a product: the CSR arrays once for all vectors, and each panel that it names.
#include "memory.cuh"
#include "warp.cuh"

constexpr int MOST_VECTORS = 16, MOST_PACKS = MOST_VECTORS / PACK;

struct TransposeArgs {
  T* vectors[MOST_VECTORS];
  T* panel;
  i64 count, width, rows;
};

// A block turns THREADS rows in shared memory, so that both sides are coalesced.
template <bool GATHERS>
DEVICE void transposeTile(const TransposeArgs& args) {
  __shared__ T tile[MOST_VECTORS][THREADS + 1];
  const i64 top = i64(blockIdx.x) * THREADS, row = top + threadIdx.x;
  const int width = args.width, values = int(min(i64(THREADS), args.rows - top)) * width;
  T* const part = args.panel + top * width;
  if constexpr (GATHERS) {
    T loaded[MOST_VECTORS];
#pragma unroll
    for (int j = 0; j < MOST_VECTORS; j++) loaded[j] = j < args.count && row < args.rows ? args.vectors[j][row] : 0;
#pragma unroll
    for (int j = 0; j < MOST_VECTORS; j++) tile[j][threadIdx.x] = loaded[j];
    __syncthreads();
  }
#pragma unroll
  for (int turn = 0; turn < MOST_PACKS; turn++) {
    const int at = (turn * THREADS + threadIdx.x) * PACK, i = at / width, j = at - i * width;
    if (at >= values) continue;
    Pack<PACK> pack;
    if constexpr (!GATHERS) pack = loadOnce(asPack<PACK>(part + at));
#pragma unroll
    for (int e = 0; e < PACK; e++) {
      if constexpr (GATHERS) pack.at[e] = tile[j + e][i];
      else tile[j + e][i] = pack.at[e];
    }
    if constexpr (GATHERS) *asPack<PACK>(part + at) = pack;
  }
  if constexpr (!GATHERS) {
    __syncthreads();
#pragma unroll
    for (int j = 0; j < MOST_VECTORS; j++) {
      if (j < args.count && row < args.rows) args.vectors[j][row] = tile[j][threadIdx.x];
    }
  }
}

KERNEL(gather, TransposeArgs, THREADS, 4) { transposeTile<true>(args); }
KERNEL(scatter, TransposeArgs, THREADS, 4) { transposeTile<false>(args); }

// y = plus + weight∘(αAx + β·from). Whatever is null is left out.
struct PanelProductArgs {
  const int* rowPtr;
  const int* colIdx;
  const T* values;
  const Pack<PACK>* x;
  const Pack<PACK>* from;
  const Pack<PACK>* plus;
  Pack<PACK>* y;
  const T* weights;
  double weight, alpha, beta;
  i64 rows, packs;
};

// SHARES threads share the entries of a row, for each pack. They lie MOST_PACKS lanes apart.
template <int SHARES, int BATCH>
DEVICE void multiplyPack(const PanelProductArgs& args, unsigned row, unsigned pack, int share, bool stores) {
  const unsigned packs = args.packs, at = row * packs + pack;
  const int start = args.rowPtr ? loadReadOnly(args.rowPtr + row) : 0;
  const int end = args.rowPtr ? loadReadOnly(args.rowPtr + row + 1) : 0;
  Pack<PACK> sums = {}, from = {}, plus = {};
  if (args.from && stores) from = loadOnce(args.from + at);
  if (args.plus) plus = loadReadOnly(args.plus + at);
  const T weight = args.weights ? loadReadOnly(args.weights + row) : T(args.weight);
#pragma unroll 1
  for (int first = start + share; first < end; first += BATCH * SHARES) {
    T values[BATCH];
    Pack<PACK> factors[BATCH];
#pragma unroll
    for (int k = 0; k < BATCH; k++) {
      const int entry = min(first + k * SHARES, end - 1);
      values[k] = loadReadOnly(args.values + entry);
      factors[k] = loadReadOnly(args.x + (loadReadOnly(args.colIdx + entry) * packs + pack));
    }
#pragma unroll
    for (int k = 0; k < BATCH; k++) {
#pragma unroll
      for (int e = 0; e < PACK; e++) {
        if (first + k * SHARES < end) sums.at[e] = mulAdd(values[k], factors[k].at[e], sums.at[e]);
      }
    }
  }
#pragma unroll
  for (int e = 0; e < PACK; e++) {
#pragma unroll
    for (int mask = MOST_PACKS; mask < SHARES * MOST_PACKS; mask *= 2) sums.at[e] += shuffleXor(sums.at[e], mask);
    sums.at[e] = mulAdd(weight, mulAdd(T(args.alpha), sums.at[e], T(args.beta) * from.at[e]), plus.at[e]);
  }
  if (stores) args.y[at] = sums;
}

template <int BATCH>
DEVICE void multiplyByThreads(const PanelProductArgs& args) {
  const unsigned thread = threadInGrid(), packs = args.packs, row = thread / packs;
  if (row < args.rows) multiplyPack<1, BATCH>(args, row, thread - row * packs, 0, true);
}

KERNEL(shortRows, PanelProductArgs, THREADS, 6) { multiplyByThreads<4>(args); }
KERNEL(longerRows, PanelProductArgs, THREADS, 4) { multiplyByThreads<7>(args); }

// A warp takes a row, where rows are too few to keep the GPU busy, or too long to wait for.
KERNEL(warpRows, PanelProductArgs, THREADS, 3) {
  const unsigned row = threadInGrid() / WARP, pack = laneIndex() % MOST_PACKS, share = laneIndex() / MOST_PACKS;
  if (row >= args.rows) return;
  multiplyPack<WARP / MOST_PACKS, 8>(args, row, min(pack, unsigned(args.packs) - 1), share, share == 0 && pack < args.packs);
}
