// What the kernels that run many iterations of CG in one cooperative launch share: their sums, and what follows from
// those. The preconditioner is a diagonal W. There is at most one block to a multiprocessor.
//
// What an iteration costs is the waiting for other blocks, so it sums over them once. It is the predict-and-recompute
// form of CG (Chen and Carson, 2020): β comes from the prediction r′·Wr′ = r·Wr − 2α·r·Wq + α²·q·Wq, whose terms are
// summed together with p·q, while α comes from an r·Wr that is computed afresh.
#pragma once

#include "control.cuh"
#include "exchange.cuh"

constexpr int MAX_CG_THREADS = 512;
constexpr int MAX_CG_WARPS = MAX_CG_THREADS / WARP;

// As `Stop` in device/contract.ts.
enum Stop { RUNNING, CONVERGED, MAX_ITERATIONS, BREAKDOWN, INDEFINITE, DIVERGED };

// The sums of an iteration. Warp k of each block looks after sum k.
enum Sum { PQ, RWR, RWQ, QWQ, RR, SUMS };

struct CgState {
  Weight weight;
  T *x, *r, *p, *q;
  unsigned* exchanges;  // how many there have been
  Mailbox* mailboxes;   // [2][SUMS][blocks]
  Slot *stop, *iterations;
  const Slot *maxIterations, *target;
  double* history;
  i64 historyCapacity;  // a power of two
  i64 count;
};

DEVICE int placeOf(int k) { return k * blockDim.x + threadIdx.x; }

DEVICE Real weightOf(const CgState& state, int row) {
  return state.weight.vector ? realPart(state.weight.vector[row]) : Real(state.weight.constant);
}

DEVICE void addRow(Real (&sums)[SUMS], T p, T q, T r, Real w) {
  const T wr = w * r;
  sums[PQ] = realDotAdd(p, q, sums[PQ]);
  sums[RWR] = realDotAdd(r, wr, sums[RWR]);
  sums[RWQ] = realDotAdd(wr, q, sums[RWQ]);
  sums[QWQ] = realDotAdd(q, w * q, sums[QWQ]);
  sums[RR] = realDotAdd(r, r, sums[RR]);
}

// Leaves each warp's five sums in shared memory. The first four share their shuffles: at each of the first two
// steps a lane hands half of what it has to its partner.
DEVICE void sumWithinWarp(const Real (&sums)[SUMS], Real (&ofWarp)[SUMS][MAX_CG_WARPS]) {
  const bool isUpper = laneIndex() & 16, isOdd = laneIndex() & 8;
  const Real first = (isUpper ? sums[2] : sums[0]) + shuffleXor(isUpper ? sums[0] : sums[2], 16);
  const Real second = (isUpper ? sums[3] : sums[1]) + shuffleXor(isUpper ? sums[1] : sums[3], 16);
  const Real shared = warpReduce((isOdd ? second : first) + shuffleXor(isOdd ? first : second, 8), 8);
  const Real last = warpReduce(sums[4]);
  if (laneIndex() % 8 == 0) ofWarp[laneIndex() / 8][warpIndex()] = shared;
  if (laneIndex() == 0) ofWarp[4][warpIndex()] = last;
}

DEVICE double sumOfWarps(const Real (&ofWarp)[MAX_CG_WARPS]) {
  Real parts[4];
#pragma unroll
  for (int k = 0; k < 4; k++) parts[k] = (ofWarp[4 * k] + ofWarp[4 * k + 1]) + (ofWarp[4 * k + 2] + ofWarp[4 * k + 3]);
  return (parts[0] + parts[1]) + (parts[2] + parts[3]);
}

// What the five warps tell their block. Each does the slow arithmetic that its own sum needs.
struct alignas(16) Totals {
  double sums[SUMS];
  double inverses[2];  // of p·q and r·Wr
  int stops[3];        // in the order that solvers/cg.ts tests: the norm, r·Wr, p·q

  DEVICE int stop() const { return stops[0] ? stops[0] : stops[1] ? stops[1] : stops[2]; }
};

// A predicted β below this is rounding error. Starting afresh from z loses nothing then.
constexpr double LEAST_BETA = sizeof(Real) == 4 ? 0x1p-20 : 0x1p-49;

struct SharedSums {
  Totals totals;
  alignas(16) Real ofWarp[SUMS][MAX_CG_WARPS];
};

// Every thread has one. An iteration calls `postSums`, `collect` and `step`, and a barrier precedes the next.
class Recurrence {
 public:
  const bool isAlone = gridDim.x == 1;
  int done = 0;

  DEVICE Recurrence(const CgState& of, SharedSums& inBlock)
      : state(of),
        shared(inBlock),
        target(of.target->re),
        before(of.iterations->re),
        limit(of.maxIterations->re),
        earlier(*of.exchanges) {
    if (threadIdx.x < SUMS * MAX_CG_WARPS) shared.ofWarp[threadIdx.x / MAX_CG_WARPS][threadIdx.x % MAX_CG_WARPS] = 0;
    __threadfence();  // Another block overwrites the scalars when it finishes.
  }

  // The set of places and the tag of this iteration's exchange.
  DEVICE unsigned side() const { return (earlier + done) & 1; }
  DEVICE unsigned tag() const { return ~(earlier + done) >> 1 & 1; }

  // Sums over the block, and posts that. Returns what `collect` needs.
  DEVICE double postSums(const Real (&sums)[SUMS]) const {
    sumWithinWarp(sums, shared.ofWarp);
    __syncthreads();
    if (warpIndex() >= SUMS) return 0;
    const double sum = sumOfWarps(shared.ofWarp[warpIndex()]);
    if (!isAlone && laneIndex() == 0) post(&mailboxes()[blockIdx.x].number, sum, tag());
    return sum;
  }

  // Waits for the other blocks' sums, and draws the conclusions.
  DEVICE void collect(double sum) const {
    const int which = warpIndex();
    if (which >= SUMS) return;
    if (!isAlone) sum = sumOverBlocks(mailboxes(), tag());
    if (laneIndex() != 0) return;
    shared.totals.sums[which] = sum;
    if (which == RR) shared.totals.stops[0] = stopForNorm(sqrt(sum));
    if (which > RWR) return;
    shared.totals.inverses[which] = 1 / sum;
    shared.totals.stops[2 - which] = !isfinite(sum) ? BREAKDOWN : sum > 0 ? RUNNING : INDEFINITE;
  }

  // Counts the iteration and gives its coefficients, unless the launch is over.
  DEVICE bool step(Real& alpha, Real& beta) {
    __syncthreads();
    const Totals totals = shared.totals;
    const double length = totals.sums[RWR] * totals.inverses[PQ];
    const double predicted = fma(length, fma(length, totals.sums[QWQ], -2 * totals.sums[RWQ]), totals.sums[RWR]);
    const double ratio = predicted * totals.inverses[RWR];
    alpha = length;
    beta = ratio < LEAST_BETA ? 0 : ratio;
    if (totals.stop() != RUNNING || done == state.count) return false;
    done++;
    return true;
  }

  DEVICE void finish() const {
    __threadfence();
    if (threadInGrid() != 0) return;
    *state.iterations = {double(before + done), 0};
    *state.stop = {double(shared.totals.stop()), 0};
    *state.exchanges = earlier + done + 1;
  }

 private:
  const CgState& state;
  SharedSums& shared;
  const double target;
  const int before, limit;
  const unsigned earlier;

  DEVICE Mailbox* mailboxes() const { return state.mailboxes + (side() * SUMS + warpIndex()) * gridDim.x; }

  // The norm is that of the residual after `done` updates. One that an earlier launch has tested passes.
  DEVICE int stopForNorm(double norm) const {
    if (done == 0) return RUNNING;
    const int iterations = before + done;
    if (blockIdx.x == 0) state.history[(iterations - 1) & (int(state.historyCapacity) - 1)] = norm;
    return norm <= target ? CONVERGED : !isfinite(norm) ? DIVERGED : iterations >= limit ? MAX_ITERATIONS : RUNNING;
  }
};
