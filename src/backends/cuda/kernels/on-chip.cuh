// CG with the whole system on the chip. A block owns a range of rows. Its part of A and the entries of p that this part
// needs are in shared memory, and a thread keeps x, r and w of its rows in registers. No device memory is touched.
// Each block repeats its neighbours' updates of r and p for the rows of its halo, so all that it needs from them is q,
// which travels with the sums.
#pragma once

#include "shares.cuh"

struct CgArgs {
  Csr A;
  const Share* shares;
  i64 haloOffset;
  T* otherQ;  // with the state's q, the two sets of places for q
  CgState state;
};

// With a larger halo, its weights are read anew in each iteration, or registers would spill.
constexpr int MOST_HALO_WEIGHTS = 5;

// The rows of a thread: R of its own, blockDim.x apart, and H of the halo.
template <int R, int H>
struct Rows {
  T x[R], r[R], haloR[H];
  Real w[R], haloW[H];
  int haloColumns[H];
};

// `Entries` multiplies a thread's rows. It is made from where each starts among the block's entries, plus 2¹⁶ times
// its length.
template <int R, int H, class Entries>
DEVICE void iterate(const CgArgs& args) {
  __shared__ SharedSums sharedSums;
  const CgState& state = args.state;
  if (state.stop->re != 0) return;
  const Share share = args.shares[blockIdx.x];
  const int ownRows = share.endRow - share.firstRow;

  Rows<R, H> rows{};
  const Local local(args.A, share, args.haloOffset, rows.haloColumns);
  unsigned extents[R] = {};
#pragma unroll
  for (int j = 0; j < R; j++) {
    if (placeOf(j) >= ownRows) continue;
    const int row = share.firstRow + placeOf(j), length = args.A.rowPtr[row + 1] - args.A.rowPtr[row];
    rows.x[j] = state.x[row];
    rows.r[j] = state.r[row];
    rows.w[j] = weightOf(state, row);
    extents[j] = length << 16 | (args.A.rowPtr[row] - args.A.rowPtr[share.firstRow]);
    local.p[placeOf(j)] = state.p[row];
  }
  T* haloP = local.p + ownRows;
#pragma unroll
  for (int k = 0; k < H; k++) {
    rows.haloR[k] = state.r[rows.haloColumns[k]];
    rows.haloW[k] = weightOf(state, rows.haloColumns[k]);
    if (placeOf(k) < share.haloSize) haloP[placeOf(k)] = state.p[rows.haloColumns[k]];
  }
  Recurrence cg(state, sharedSums);
  __syncthreads();
  const Entries entries(local, extents, share.longestRow);

  for (;; __syncthreads()) {
    const unsigned tag = cg.tag();
    T* places = cg.side() ? args.otherQ : state.q;
    T p[R], q[R] = {};
    entries.multiply(local, q, cg.done);
    Real sums[SUMS] = {};
#pragma unroll
    for (int j = 0; j < R; j++) {
      const bool exists = placeOf(j) < ownRows;
      p[j] = exists ? local.p[placeOf(j)] : T{};
      q[j] = untagged(q[j]);
      if (exists && !cg.isAlone) post(places + share.firstRow + placeOf(j), q[j], tag);
      addRow(sums, p[j], q[j], rows.r[j], rows.w[j]);
    }
    const double sum = cg.postSums(sums);
    Inbox<T, H> haloQ{};
    if (!cg.isAlone) haloQ.ask(places, rows.haloColumns);
    cg.collect(sum);
    if (!cg.isAlone) haloQ.wait(places, rows.haloColumns, tag);
    Real alpha, beta;
    if (!cg.step(alpha, beta)) break;
#pragma unroll
    for (int j = 0; j < R; j++) {
      rows.x[j] = mulAdd(alpha, p[j], rows.x[j]);
      rows.r[j] = mulAdd(-alpha, q[j], rows.r[j]);
      if (placeOf(j) < ownRows) local.p[placeOf(j)] = mulAdd(beta, p[j], rows.w[j] * rows.r[j]);
    }
    if (cg.isAlone) continue;
#pragma unroll
    for (int k = 0; k < H; k++) {
      rows.haloR[k] = mulAdd(-alpha, haloQ.values[k], rows.haloR[k]);
      const int place = placeOf(k);
      const Real w = H > MOST_HALO_WEIGHTS ? weightOf(state, rows.haloColumns[k]) : rows.haloW[k];
      if (place < share.haloSize) haloP[place] = mulAdd(beta, haloP[place], w * rows.haloR[k]);
    }
  }

  cg.finish();
#pragma unroll
  for (int j = 0; j < R; j++) {
    if (placeOf(j) >= ownRows) continue;
    const int row = share.firstRow + placeOf(j);
    state.x[row] = rows.x[j];
    state.r[row] = rows.r[j];
    state.p[row] = local.p[placeOf(j)];
  }
}
