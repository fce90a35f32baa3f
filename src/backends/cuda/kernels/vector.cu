// Elementwise operations and reductions. A thread takes 16 bytes of each vector at a time, striding over the grid.
// Each vector is read or written once, so every kernel is bound by those bytes.
#include "control.cuh"

struct Pass {
  Guard guard;
  i64 length;
  // A kernel that starts where the one before it ended finds that part of the vectors still in the L2 cache.
  i64 backwards;
  Ending ending;
};

// Calls body(pack, at) for whole packs and then for the values left over. `pack` only carries the type.
template <class Body>
DEVICE void forEachPack(const Pass& pass, Body body) {
  const i64 packs = pass.length / PACK;
  const i64 tiles = (packs + THREADS - 1) / THREADS;
  for (i64 turn = blockIdx.x; turn < tiles; turn += gridDim.x) {
    const i64 pack = (pass.backwards ? tiles - 1 - turn : turn) * THREADS + threadIdx.x;
    if (pack < packs) body(Pack<PACK>{}, pack * PACK);
  }
  if constexpr (PACK > 1) {
    const i64 at = packs * PACK + threadInGrid();
    if (at < pass.length) body(Pack<1>{}, at);
  }
}

template <class P> DEVICE P load(P, const T* vector, i64 at) { return *asPack<P::SIZE>(vector + at); }
template <class P> DEVICE void store(T* vector, i64 at, P pack) { *asPack<P::SIZE>(vector + at) = pack; }

template <class P>
DEVICE P load(P pack, const Weight& weight, i64 at) {
  if (weight.vector) return load(pack, weight.vector, at);
  for (T& value : pack.at) value = convert<T>(weight.constant);
  return pack;
}

struct ScalarsArgs {
  Guard guard;
  Script script;
};

KERNEL(scalars, ScalarsArgs, WARP, 1) {
  if (!args.guard.isClosed()) execute(args.script);
}

struct FillArgs {
  Pass pass;
  T* out;
  Coefficient value;
};

KERNEL(fill, FillArgs, THREADS, 4) {
  const T value = args.value.value();
  if (args.pass.guard.isClosed()) return;
  forEachPack(args.pass, [&](auto pack, i64 at) {
    for (T& each : pack.at) each = value;
    store(args.out, at, pack);
  });
  end(args.pass.ending);
}

struct ElementwiseArgs {
  Pass pass;
  T* out;
  const T* x;
  const T* y;
};

KERNEL(copy, ElementwiseArgs, THREADS, 4) {
  if (args.pass.guard.isClosed()) return;
  forEachPack(args.pass, [&](auto pack, i64 at) { store(args.out, at, load(pack, args.x, at)); });
  end(args.pass.ending);
}

KERNEL(multiply, ElementwiseArgs, THREADS, 4) {
  if (args.pass.guard.isClosed()) return;
  forEachPack(args.pass, [&](auto pack, i64 at) {
    const auto x = load(pack, args.x, at), y = load(pack, args.y, at);
    for (int k = 0; k < pack.SIZE; k++) pack.at[k] = x.at[k] * y.at[k];
    store(args.out, at, pack);
  });
  end(args.pass.ending);
}

struct CombineArgs {
  Pass pass;
  T* out;
  const T* x;
  const T* y;
  Coefficient alpha, beta;
  Slot* squares[2];  // Σ|out|² and Σ w|out|²; null: not wanted
  Weight weight;
  const T* z;  // null: no third term
  Coefficient gamma;
  const T* partner;  // null: no inner product
  Slot* dot;
};

// out = αx + βy + γz, with its sums. Only the FULL kernel has the third term and the inner product.
template <bool FULL>
DEVICE void combineVectors(const CombineArgs& args) {
  const T alpha = args.alpha.value(), beta = args.beta.value(), gamma = FULL && args.z ? args.gamma.value() : T{};
  if (args.pass.guard.isClosed()) return;
  Real squares[2] = {};
  T dot{};
  forEachPack(args.pass, [&](auto pack, i64 at) {
    const auto x = isZero(alpha) ? pack : load(pack, args.x, at);
    const auto y = isZero(beta) ? pack : load(pack, args.y, at);
    const auto z = isZero(gamma) ? pack : load(pack, args.z, at);
    const auto partner = FULL && args.partner ? load(pack, args.partner, at) : pack;
    const auto w = load(pack, args.weight, at);
    for (int k = 0; k < pack.SIZE; k++) {
      T value = combination(alpha, x.at[k], beta, y.at[k]);
      if (!isZero(gamma)) value = mulAdd(gamma, z.at[k], value);
      pack.at[k] = value;
      squares[0] = realDotAdd(value, value, squares[0]);
      squares[1] = realDotAdd(value, realPart(w.at[k]) * value, squares[1]);
      if (FULL) dot = mulAdd(conjugate(partner.at[k]), value, dot);
    }
    store(args.out, at, pack);
  });
  if (FULL && args.partner) return endWithSum<2>(args.pass.ending, dot, args.dot, squares, args.squares);
  if (!args.squares[0]) return end(args.pass.ending);
  double sums[2] = {squares[0], squares[1]};
  endWithSums(args.pass.ending, sums, [&] {
    *args.squares[0] = {sums[0], 0};
    if (args.squares[1]) *args.squares[1] = {sums[1], 0};
  });
}

KERNEL(combine, CombineArgs, THREADS, 4) { combineVectors<false>(args); }
KERNEL(combineFully, CombineArgs, THREADS, 4) { combineVectors<true>(args); }

struct AppendArgs {
  Pass pass;
  T* basis;
  i64 stride, size;
  const Slot* index;
  Coefficient alpha;
  const T* x;
  T* scaled;  // null: none
  Weight weight;
};

// A vector of the basis = αx, and scaled = w∘αx
KERNEL(append, AppendArgs, THREADS, 4) {
  const T alpha = args.alpha.value();
  const i64 index = args.index->re;
  if (args.pass.guard.isClosed()) return;
  if (index < 0 || index >= args.size) return end(args.pass.ending);
  forEachPack(args.pass, [&](auto pack, i64 at) {
    auto x = isZero(alpha) ? pack : load(pack, args.x, at);
    const auto w = load(pack, args.weight, at);
    for (int k = 0; k < pack.SIZE; k++) {
      x.at[k] = alpha * x.at[k];
      pack.at[k] = realPart(w.at[k]) * x.at[k];
    }
    store(args.basis + index * args.stride, at, x);
    if (args.scaled) store(args.scaled, at, pack);
  });
  end(args.pass.ending);
}

struct AdvanceArgs {
  Pass pass;
  T* x;
  T* p;
  const T* z;
  Coefficient alpha, beta;
  Weight weight;
};

// x += αp, then p = w∘z + βp. No other kernel of an iteration uses x, so x is kept from displacing the rest in L2.
KERNEL(advance, AdvanceArgs, THREADS, 4) {
  const T alpha = args.alpha.value(), beta = args.beta.value();
  if (args.pass.guard.isClosed()) return;
  forEachPack(args.pass, [&](auto pack, i64 at) {
    auto x = loadOnce(asPack<decltype(pack)::SIZE>(args.x + at));
    auto p = load(pack, args.p, at);
    const auto z = load(pack, args.z, at), w = load(pack, args.weight, at);
    for (int k = 0; k < pack.SIZE; k++) {
      x.at[k] = mulAdd(alpha, p.at[k], x.at[k]);
      p.at[k] = mulAdd(beta, p.at[k], realPart(w.at[k]) * z.at[k]);
    }
    storeOnce(asPack<decltype(pack)::SIZE>(args.x + at), x);
    store(args.p, at, p);
  });
  end(args.pass.ending);
}

struct ReduceArgs {
  Pass pass;
  Slot* into;
  const T* x;
  const T* y;  // for the inner product
};

KERNEL(dot, ReduceArgs, THREADS, 4) {
  if (args.pass.guard.isClosed()) return;
  T sum{};
  forEachPack(args.pass, [&](auto pack, i64 at) {
    const auto x = load(pack, args.x, at), y = load(pack, args.y, at);
    for (int k = 0; k < pack.SIZE; k++) sum = mulAdd(conjugate(x.at[k]), y.at[k], sum);
  });
  endWithSum(args.pass.ending, sum, args.into);
}

template <class Body>
DEVICE void forEachWide(const ReduceArgs& args, Body body) {
  forEachPack(args.pass, [&](auto pack, i64 at) {
    for (const T value : load(pack, args.x, at).at) body(convert<Wide>(value));
  });
}

DEVICE double modulusOrNan(f64 a) { return fabs(a); }

// hypot alone would turn (NaN, ∞) into ∞.
DEVICE double modulusOrNan(c128 a) { return a.re != a.re || a.im != a.im ? a.re + a.im : hypot(a.re, a.im); }

KERNEL(sum, ReduceArgs, THREADS, 4) {
  if (args.pass.guard.isClosed()) return;
  Wide total{};
  forEachWide(args, [&](Wide value) { total = total + value; });
  endWithSum(args.pass.ending, total, args.into);
}

template <class Merge>
DEVICE void reduceModuli(const ReduceArgs& args, Merge merge) {
  if (args.pass.guard.isClosed()) return;
  double result[1] = {0};
  forEachWide(args, [&](Wide value) { result[0] = merge(result[0], modulusOrNan(value)); });
  endWithSums(args.pass.ending, result, [&] { *args.into = {result[0], 0}; }, merge);
}

KERNEL(norm1, ReduceArgs, THREADS, 4) { reduceModuli(args, Plus{}); }
KERNEL(normInf, ReduceArgs, THREADS, 4) { reduceModuli(args, Larger{}); }

// Blue's algorithm (1978): small, middling and large values are squared at three scales.
KERNEL(norm2, ReduceArgs, THREADS, 4) {
  if (args.pass.guard.isClosed()) return;
  constexpr double SMALL = 0x1p-480, LARGE = 0x1p480, SHRINK = 0x1p-600, GROW = 0x1p600;
  double sums[3] = {0, 0, 0};
  const auto add = [&](double part) {
    if (sizeof(Real) == 8 && fabs(part) > LARGE) sums[2] = fma(part * SHRINK, part * SHRINK, sums[2]);
    else if (sizeof(Real) == 8 && fabs(part) < SMALL) sums[0] = fma(part * GROW, part * GROW, sums[0]);
    else sums[1] = fma(part, part, sums[1]);
  };
  forEachWide(args, [&](Wide value) {
    add(realPart(value));
    if constexpr (IS_COMPLEX) add(imaginaryPart(value));
  });
  endWithSums(args.pass.ending, sums, [&] {
    const auto [small, middling, large] = sums;
    double norm = sqrt(small) * SHRINK;
    if (large > 0) norm = sqrt(large + middling * SHRINK * SHRINK) * GROW;
    else if (middling != 0) norm = sqrt(middling + small * SHRINK * SHRINK);
    *args.into = {norm, 0};
  });
}
