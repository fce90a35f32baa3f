// CG for real systems whose vectors fit on the chip, but not their matrix, which streams from L2 in its usual layout.
// A block owns a range of rows. Their p is in shared memory, and so are q, r, w and x, in that order, as far as there is
// room. Other blocks' p is read from the state's vector, where it is tagged as in exchange.cuh. One set of places is
// enough, because a sum over all blocks lies between reading a p and writing the next.
#include "product.cuh"
#include "recurrence.cuh"

// The rows that a thread takes at once, blockDim.x apart. Together the block's threads take a tile.
constexpr int U = 4;

enum Vector { Q, R, W, X, VECTORS };

struct Division {
  i64 rows, rowsPerBlock;  // whole tiles
  i64 reach;               // no column is further from its row
  i64 held[VECTORS];       // how many tiles of each are in shared memory
};

struct Block {
  int first, rows, allRows;
  T* p;
  const T* allP;
  unsigned tag;

  // This thread's row u of the tile from `from`, counted in the block. Rows past the end repeat the last.
  DEVICE int rowOf(int from, int u) const { return min(from + placeOf(u), rows - 1); }

  // p in the given columns, which count from the block's first row. Without FAR, they are all its own.
  template <bool FAR, int N>
  DEVICE void gather(const int (&columns)[N], T (&values)[N]) const {
    for (;; yieldToOthers()) {
      unsigned stale = 0;
#pragma unroll
      for (int k = 0; k < N; k++) {
        const bool isOwn = !FAR || unsigned(columns[k]) < unsigned(rows);
        values[k] = isOwn ? p[columns[k]] : peek(allP + first + columns[k]);
      }
#pragma unroll
      for (int k = 0; k < N && FAR; k++) {
        if (unsigned(columns[k]) >= unsigned(rows)) stale |= staleness(values[k], tag);
        values[k] = untagged(values[k]);
      }
      if (!(stale & 1)) return;
    }
  }
};

template <int COUNT, bool VARYING>
struct ByDiagonals {
  template <bool FAR>
  static DEVICE void multiply(const Diagonals& A, const Block& block, int from, T (&q)[U]) {
    constexpr int ROWS = VARYING && sizeof(T) == 8 ? U / 2 : U;
#pragma unroll
    for (int part = 0; part < U; part += ROWS) {
      int columns[ROWS * COUNT];
      unsigned masks[ROWS];
      T values[ROWS * COUNT], factors[ROWS * COUNT];
#pragma unroll
      for (int u = 0; u < ROWS; u++) {
        const int own = block.rowOf(from, part + u), row = block.first + own;
        masks[u] = loadReadOnly(static_cast<const unsigned char*>(A.masks) + row);
#pragma unroll
        for (int d = 0; d < COUNT; d++) {
          const int offset = A.offsets[d];
          const bool isReadable = !FAR || unsigned(row + offset) < unsigned(block.allRows);
          columns[u * COUNT + d] = isReadable ? own + offset : own;
          values[u * COUNT + d] = A.constants[d];
          if (VARYING && A.values[d] && isReadable) values[u * COUNT + d] = loadReadOnly(A.values[d] + row);
        }
      }
      block.gather<FAR>(columns, factors);
#pragma unroll
      for (int k = 0; k < ROWS * COUNT; k++) {
        T& sum = q[part + k / COUNT];
        if (masks[k / COUNT] >> k % COUNT & 1) sum = mulAdd(values[k], factors[k], sum);
      }
    }
  }
};

// For 16-bit offsets, none of them far.
struct ByJagged {
  template <bool FAR>
  static DEVICE void multiply(const Jagged& A, const Block& block, int from, T (&q)[U]) {
    constexpr int BATCH = sizeof(T) == 8 ? 3 : 4;
    int next[U], left[U], longest = 0;
#pragma unroll
    for (int u = 0; u < U; u++) {
      const int row = block.first + min(from + placeOf(u), block.rows);
      next[u] = loadReadOnly(A.A.rowPtr + row);
      left[u] = loadReadOnly(A.A.rowPtr + min(row + 1, block.first + block.rows)) - next[u];
    }
#pragma unroll
    for (int u = 0; u < U; u++) {
      next[u] = __shfl_sync(ALL_LANES, next[u], 0);
      longest = max(longest, left[u]);
    }
#pragma unroll 1
    for (int step = 0; __any_sync(ALL_LANES, step < longest); step += BATCH) {
      int columns[U * BATCH];
      T values[U * BATCH], factors[U * BATCH];
#pragma unroll
      for (int k = 0; k < U * BATCH; k++) {
        const int position = jaggedPosition(step + k % BATCH < left[k / BATCH], next[k / BATCH]);
        columns[k] = loadReadOnly(static_cast<const short*>(A.offsets) + position);
        values[k] = loadReadOnly(A.values + position);
      }
#pragma unroll
      for (int k = 0; k < U * BATCH; k++) {
        columns[k] = block.rowOf(from, k / BATCH) + (step + k % BATCH < left[k / BATCH] ? columns[k] : 0);
      }
      block.gather<FAR>(columns, factors);
#pragma unroll
      for (int k = 0; k < U * BATCH; k++) {
        if (step + k % BATCH < left[k / BATCH]) q[k / BATCH] = mulAdd(values[k], factors[k], q[k / BATCH]);
      }
    }
  }
};

template <class Matrix>
struct VectorsArgs {
  Matrix A;
  Division division;
  CgState state;
};

template <class Layout, class Matrix>
DEVICE void iterate(const VectorsArgs<Matrix>& args) {
  __shared__ SharedSums sharedSums;
  const CgState& state = args.state;
  const Division& division = args.division;
  if (state.stop->re != 0) return;
  const int first = blockIdx.x * division.rowsPerBlock, tile = U * blockDim.x, reach = division.reach;
  const int rows = min(division.rowsPerBlock, division.rows - first), tiles = (rows + tile - 1) / tile;
  Block block{first, rows, int(division.rows), reinterpret_cast<T*>(dynamicShared()), state.p, 0};

  T* const inMemory[VECTORS] = {state.q, state.r, const_cast<T*>(state.weight.vector), state.x};
  // Where a vector has the tile from `from`, as if it had all its rows there.
  const auto holder = [&](Vector which, int from) {
    int start = division.rowsPerBlock;
#pragma unroll
    for (int v = 0; v < which; v++) start += division.held[v] * tile;
    return from < division.held[which] * tile ? block.p + start : inMemory[which] + first;
  };
  const auto load = [&](Vector which, int from, T (&values)[U]) {
    const T* vector = holder(which, from);
#pragma unroll
    for (int u = 0; u < U; u++) {
      values[u] = state.weight.constant;
      if ((which != W || state.weight.vector) && from + placeOf(u) < rows) values[u] = vector[from + placeOf(u)];
    }
  };
  const auto forOwnRows = [&](auto body) {
    for (int from = 0; from < rows; from += tile) {
      for (int i = from + threadIdx.x; i < min(from + tile, rows); i += blockDim.x) body(from, i);
    }
  };
  const auto publish = [&](int i, T p) {
    block.p[i] = untagged(p);
    if (i < reach || i >= rows - reach) post(state.p + first + i, p, block.tag);
  };

  Recurrence cg(state, sharedSums);
  forOwnRows([&](int from, int i) {
    publish(i, state.p[first + i]);
    holder(R, from)[i] = state.r[first + i];
    holder(X, from)[i] = state.x[first + i];
    if (from < division.held[W] * tile) holder(W, from)[i] = state.weight.vector[first + i];
  });

  // Products start in the middle, which needs no other block, and updates at the ends, which others wait for.
  for (__syncthreads();; __syncthreads()) {
    Real sums[SUMS] = {};
#pragma unroll 1
    for (int turn = 0; turn < tiles; turn++) {
      const int from = (tiles + (turn & 1 ? -1 - turn : turn)) / 2 * tile;
      T q[U] = {}, r[U], w[U];
      if (from < reach || from + tile + reach > rows) Layout::template multiply<true>(args.A, block, from, q);
      else Layout::template multiply<false>(args.A, block, from, q);
      load(R, from, r);
      load(W, from, w);
#pragma unroll
      for (int u = 0; u < U; u++) {
        const int i = from + placeOf(u);
        if (i >= rows) continue;
        holder(Q, from)[i] = q[u];
        addRow(sums, block.p[i], q[u], r[u], w[u]);
      }
    }
    cg.collect(cg.postSums(sums));
    Real alpha, beta;
    if (!cg.step(alpha, beta)) break;
    block.tag ^= 1;
#pragma unroll 1
    for (int turn = 0; turn < tiles; turn++) {
      const int from = (turn & 1 ? tiles - 1 - turn / 2 : turn / 2) * tile;
      T x[U], q[U], r[U], w[U];
      load(X, from, x);
      load(Q, from, q);
      load(R, from, r);
      load(W, from, w);
#pragma unroll
      for (int u = 0; u < U; u++) {
        const int i = from + placeOf(u);
        if (i >= rows) continue;
        const T p = block.p[i], residual = mulAdd(-alpha, q[u], r[u]);
        publish(i, mulAdd(beta, p, w[u] * residual));
        holder(R, from)[i] = residual;
        holder(X, from)[i] = mulAdd(alpha, p, x[u]);
      }
    }
  }

  cg.finish();
  forOwnRows([&](int from, int i) {
    state.p[first + i] = block.p[i];
    state.r[first + i] = holder(R, from)[i];
    state.x[first + i] = holder(X, from)[i];
  });
}

using OnDiagonals = VectorsArgs<Diagonals>;
using OnJagged = VectorsArgs<Jagged>;

KERNEL(constant5, OnDiagonals, MAX_CG_THREADS, 1) { iterate<ByDiagonals<5, false>>(args); }
KERNEL(constant7, OnDiagonals, MAX_CG_THREADS, 1) { iterate<ByDiagonals<7, false>>(args); }
KERNEL(varying5, OnDiagonals, MAX_CG_THREADS, 1) { iterate<ByDiagonals<5, true>>(args); }
KERNEL(varying7, OnDiagonals, MAX_CG_THREADS, 1) { iterate<ByDiagonals<7, true>>(args); }
KERNEL(jagged16, OnJagged, MAX_CG_THREADS, 1) { iterate<ByJagged>(args); }
