// Triangular solves, each in one launch. Warps take tasks from a counter, in an order in which a task needs only
// earlier ones. A value that is not yet known holds a mark, and whoever needs it polls until that is gone. So nothing
// waits for a whole level, and every sum has a fixed order. Each entry of the factors is read once for each vector.
#include "control.cuh"
#include "fronts.cuh"

// The mark is a NaN with all its bits set, in each part of a value.
using Bits = Word<Real>;
constexpr Bits UNKNOWN = ~Bits(0);
constexpr int PARTS = IS_COMPLEX ? 2 : 1;

DEVICE void publish(T* to, T value) {
  const Real parts[] = {realPart(value), imaginaryPart(value)};
#pragma unroll
  for (int k = 0; k < PARTS; k++) storeRelaxed(reinterpret_cast<Bits*>(to) + k, min(bitCast<Bits>(parts[k]), UNKNOWN - 1));
}

DEVICE bool isKnown(const T* from, T& value) {
  const Bits* words = reinterpret_cast<const Bits*>(from);
  const Bits re = loadRelaxed(words), im = IS_COMPLEX ? loadRelaxed(words + 1) : 0;
  value = convert<T>(Complex<Real>{bitCast<Real>(re), bitCast<Real>(im)});
  return re != UNKNOWN && im != UNKNOWN;
}

DEVICE T awaited(const T* from) {
  T value;
  while (!isKnown(from, value)) yieldToOthers();
  return value;
}

template <class R> DEVICE R ofLane(R a, int lane) { return __shfl_sync(ALL_LANES, a, lane); }
template <class R> DEVICE Complex<R> ofLane(Complex<R> a, int lane) { return {ofLane(a.re, lane), ofLane(a.im, lane)}; }

// The vectors of one right-hand side, by positions. The fronts' update rows follow them.
enum Vector { GIVEN, MIDDLE, SOLUTION, PASSED };
constexpr int COUNTERS = 8, MOST_COLUMNS = 16;

struct Work {
  Guard guard;
  T* vectors;
  unsigned* counters;
  i64 n, stride, columns;

  DEVICE T* vector(i64 which, int column) const { return vectors + column * stride + which * n; }

  // Calls body(task, column) with the whole warp.
  template <class Body>
  DEVICE void share(i64 counter, i64 tasks, Body body) const {
    if (guard.isClosed()) return;
    for (;;) {
      const unsigned ticket = ofLane(laneIndex() == 0 ? atomicAdd(counters + counter, 1u) : 0u, 0);
      if (ticket >= tasks * columns) return;
      body(ticket / unsigned(columns), ticket % unsigned(columns));
    }
  }
};

template <class V> struct SingleOf { using Type = f32; };
template <class R> struct SingleOf<Complex<R>> { using Type = c64; };
using Single = SingleOf<T>::Type;

struct EndArgs {
  Work work;
  void* outer[MOST_COLUMNS];  // b or x
  i64 isSingle, conjugates;
  const int* order;  // null: the natural one
  const double* scale;
};

// Scales and permutes b, and marks all else as unknown.
KERNEL(loadVectors, EndArgs, THREADS, 4) {
  const Work& work = args.work;
  if (work.guard.isClosed()) return;
  if (threadInGrid() < COUNTERS) work.counters[threadInGrid()] = 0;
  for (int column = 0; column < work.columns; column++) {
    void* outer = args.outer[column];
    T* vectors = work.vector(GIVEN, column);
    for (i64 k = threadInGrid(); k < work.n; k += threadsInGrid()) {
      const i64 i = args.order ? args.order[k] : k;
      const Wide b = args.isSingle ? convert<Wide>(static_cast<Single*>(outer)[i]) : static_cast<Wide*>(outer)[i];
      vectors[k] = convert<T>(args.scale[i] * (args.conjugates ? conjugate(b) : b));
    }
    Bits* words = reinterpret_cast<Bits*>(vectors);
    for (i64 k = work.n * PARTS + threadInGrid(); k < work.stride * PARTS; k += threadsInGrid()) words[k] = UNKNOWN;
  }
}

template <class V>
DEVICE V finiteOrZero(V a) {
  return isfinite(realPart(a)) && isfinite(imaginaryPart(a)) ? a : V{};
}

// The reverse, into x. What has overflowed becomes zero, which the residual will show.
KERNEL(storeVectors, EndArgs, THREADS, 4) {
  const Work& work = args.work;
  if (work.guard.isClosed()) return;
  for (int column = 0; column < work.columns; column++) {
    void* outer = args.outer[column];
    for (i64 k = threadInGrid(); k < work.n; k += threadsInGrid()) {
      const i64 i = args.order ? args.order[k] : k;
      const Wide found = args.scale[i] * convert<Wide>(work.vector(SOLUTION, column)[k]);
      const Wide x = args.conjugates ? conjugate(found) : found;
      if (args.isSingle) static_cast<Single*>(outer)[i] = finiteOrZero(convert<Single>(x));
      else static_cast<Wide*>(outer)[i] = finiteOrZero(x);
    }
  }
}

struct SweepArgs {
  Work work;
  i64 counter, tasks;
  Tree tree;
  i64 isTransposed;  // for LU only
  const int* rows;
  const int* pivotTiles;  // from the root down
};

// With L, or transposed with W and D. A task is a tile of rows, and a lane takes one row.
KERNEL(sweepForward, SweepArgs, WARP, IS_COMPLEX ? 8 : 16) {
  __shared__ UnitTriangle triangle;
  __shared__ T known[TILE];
  const Tree& tree = args.tree;
  const int lane = laneIndex();
  args.work.share(args.counter, args.tasks, [&](unsigned task, int column) {
    const Tile tile = tree.tiles[task];
    const Front front = tree.fronts[tile.front];
    const bool exists = lane < tile.size, isPivot = tile.index < front.pivotTiles;
    const int i = tile.start + (exists ? lane : 0);
    const T* panel = tree.panel(front, args.isTransposed);
    T *middle = args.work.vector(MIDDLE, column) + front.position, *passed = args.work.vector(PASSED, column);
    int source = exists ? tree.sourcesOf(front, i) : 0, ownSource = lane;
    T sum = {}, inverse = {};
    if (isPivot) {
      sum = args.work.vector(GIVEN, column)[front.position + i];
      if (args.isTransposed) inverse = tree.inverses[front.position + i].own;
      else ownSource += tree.choices[front.position + i].source;
      triangle.load(panel, front.order, tile);
    }
    for (; source != 0; source = tree.nextSource[source - 1]) sum = sum + awaited(passed + source - 1);
    for (int index = 0; index < min(tile.index, front.pivotTiles); index++) {
      const Tile earlier = tree.tiles[front.firstTile + index];
      const T* row = panel + i64(earlier.start) * front.order + i;
      T entries[TILE];
#pragma unroll
      for (int j = 0; j < TILE; j++) entries[j] = j < earlier.size ? loadReadOnly(row + i64(j) * front.order) : T{};
      known[lane] = lane < earlier.size ? negated(awaited(middle + earlier.start + lane)) : T{};
      __syncwarp();
      T parts[2] = {};
#pragma unroll
      for (int j = 0; j < TILE; j++) parts[j % 2] = mulAdd(entries[j], known[j], parts[j % 2]);
      sum = sum + (parts[0] + parts[1]);
      __syncwarp();
    }
    if (!isPivot) {
      if (exists) publish(passed + front.firstRow + (i - front.pivots), sum);
      return;
    }
    __syncwarp();
    sum = ofLane(sum, ownSource);
#pragma unroll 4
    for (int j = 0; j < tile.size - 1; j++) {
      const T entry = exists && lane > j ? triangle.at(lane, j) : T{};
      sum = mulAdd(negated(entry), ofLane(sum, j), sum);
    }
    if (exists) publish(middle + i, args.isTransposed ? sum * inverse : sum);
    __syncwarp();
  });
}

// With D and the mirror of L, for LU with W and D, or transposed with L. A task is a tile of pivots, and a lane takes
// one column. The panel is read by rows, and turned in shared memory.
KERNEL(sweepBackward, SweepArgs, WARP, IS_COMPLEX ? 8 : 16) {
  __shared__ UnitTriangle triangle;
  __shared__ T turned[TILE][TILE + 1], known[TILE];
  const Tree& tree = args.tree;
  const int lane = laneIndex();
  const bool isGeneral = tree.pivoting == BY_ROWS, usesW = isGeneral && !args.isTransposed;
  args.work.share(args.counter, args.tasks, [&](unsigned task, int column) {
    const Tile tile = tree.tiles[args.pivotTiles[task]];
    const Front front = tree.fronts[tile.front];
    const bool exists = lane < tile.size;
    const int position = front.position + tile.start + (exists ? lane : 0);
    const T *panel = tree.panel(front, usesW), *middle = args.work.vector(MIDDLE, column);
    T* solution = args.work.vector(SOLUTION, column);
    const Choice choice = tree.choices[position];
    const PivotRow inverse = tree.inverses[position];
    T sum = middle[position];
    if (!isGeneral) sum = mulAdd(inverse.own, sum, inverse.ofPartner * middle[position + choice.partner]);
    triangle.load(panel, front.order, tile);
    for (int index = front.tiles() - 1; index > tile.index; index--) {
      const Tile later = tree.tiles[front.firstTile + index];
      const int i = later.start + min(lane, later.size - 1);
      const int unknown = i < front.pivots ? front.position + i : args.rows[front.firstRow + (i - front.pivots)];
      const T* row = panel + i64(tile.start) * front.order + i;
      T entries[TILE];
#pragma unroll
      for (int j = 0; j < TILE; j++) entries[j] = j < tile.size ? loadReadOnly(row + i64(j) * front.order) : T{};
      known[lane] = lane < later.size ? negated(awaited(solution + unknown)) : T{};
#pragma unroll
      for (int j = 0; j < TILE; j++) turned[j][lane] = tree.mirror(entries[j]);
      __syncwarp();
      T parts[2] = {};
#pragma unroll
      for (int k = 0; k < TILE; k++) parts[k % 2] = mulAdd(turned[lane][k], known[k], parts[k % 2]);
      sum = sum + (parts[0] + parts[1]);
      __syncwarp();
    }
    __syncwarp();
    if (usesW) sum = sum * inverse.own;
#pragma unroll 4
    for (int i = tile.size - 1; i > 0; i--) {
      const T entry = lane < i ? tree.mirror(triangle.at(i, lane)) : T{};
      sum = mulAdd(negated(entry), ofLane(sum, i), sum);
    }
    if (exists) publish(solution + position + (usesW ? 0 : choice.source), sum);
    __syncwarp();
  });
}

struct RowsArgs {
  Work work;
  i64 counter, tasks;
  const int* order;  // the rows, level by level
  i64 count, lanes;
  const int *ptr, *index;
  const int* source;  // null: entry k has the value k
  const T* values;
  i64 endsWithPivot;
  const T* inversePivots;  // or null
  i64 from, known, to;     // vectors
};

// Sparse rows: to(k) = (from(k) − Σ value·known(index)) / pivot. A team of lanes takes a row. Teams of one warp may
// need each other, so none waits: each goes as far as it can in every round.
KERNEL(sweepRows, RowsArgs, THREADS, 2) {
  const int lanes = args.lanes, member = laneIndex() % lanes;
  const unsigned team = ALL_LANES >> (WARP - lanes) << (laneIndex() - member);
  const auto valueOf = [&](int k) { return args.values[args.source ? args.source[k] : k]; };
  args.work.share(args.counter, args.tasks, [&](unsigned task, int column) {
    const i64 place = (i64(task) * WARP + laneIndex()) / lanes;
    bool isOpen = place < args.count;
    const int row = args.order[isOpen ? place : 0], end = isOpen ? args.ptr[row + 1] - args.endsWithPivot : 0;
    const T* known = args.work.vector(args.known, column);
    const T pivot = args.inversePivots ? args.inversePivots[row] : isOpen && args.endsWithPivot ? valueOf(end) : T{};
    T sum = isOpen && member == 0 ? args.work.vector(args.from, column)[row] : T{}, entry = {}, x;
    int k = args.ptr[row] + member, index = 0;
    if (k < end) entry = valueOf(k), index = args.index[k];
    for (; __any_sync(ALL_LANES, isOpen); yieldToOthers()) {
      while (k < end && isKnown(known + index, x)) {
        sum = mulAdd(negated(entry), x, sum);
        if ((k += lanes) < end) entry = valueOf(k), index = args.index[k];
      }
      const bool isReady = (__ballot_sync(ALL_LANES, k < end) & team) == 0 && isOpen;
      if (!__any_sync(ALL_LANES, isReady)) continue;
      const T total = warpReduce(sum, lanes);
      if (isReady && member == 0) {
        const T result = args.inversePivots ? total * pivot : args.endsWithPivot ? quotient(total, pivot) : total;
        publish(args.work.vector(args.to, column) + row, result);
      }
      isOpen &= !isReady;
    }
  });
}
