// The true residual, the inverse diagonal, the survey and the test of symmetry, for CSR, BSR and dense matrices alike.
// They run once for each solve or set-up, so each reads the plain arrays once. A team of lanes takes a row.
#include "control.cuh"
#include "long-rows.cuh"
#include "modulus.cuh"

struct Entries {
  Guard guard;
  const int* rowPtr;  // null: dense
  const int* colIdx;
  const T* values;
  i64 rows, cols;
  i64 blockSize;                // 1 for CSR
  i64 rowStride, columnStride;  // of a dense matrix
  i64 lanes;                    // a power of two
  i64 longest;                  // see long-rows.cuh; zero if no row is longer

  DEVICE int member() const { return threadIdx.x % int(lanes); }

  // The row of this thread's team, in a block's share of the work. It is `rows` or more if there is none.
  DEVICE i64 rowIn(i64 tile) const {
    if (lanes > WARP) return longRowOf(rowPtr, rows, longest, tile);
    const i64 row = tile * (THREADS / int(lanes)) + threadIdx.x / int(lanes);
    return longest > 0 && row < rows && rowPtr[row + 1] - rowPtr[row] > longest ? rows : row;
  }

  // Calls visit(column, value) for this lane's share of a row, if there is such a row.
  template <class Visit>
  DEVICE void forEachIn(i64 row, Visit visit) const {
    const i64 d = blockSize;
    const auto at = [&](i64 column, i64 k) { visit(column, convert<Wide>(values[k])); };
    if (row >= rows) return;
    if (!rowPtr) {
#pragma unroll 1
      for (i64 j = member(); j < cols; j += lanes) at(j, row * rowStride + j * columnStride);
    } else if (d == 1) {
#pragma unroll 4
      for (i64 k = i64(rowPtr[row]) + member(); k < rowPtr[row + 1]; k += lanes) at(colIdx[k], k);
    } else {
#pragma unroll 1
      for (i64 k = rowPtr[row / d] * d + member(); k < rowPtr[row / d + 1] * d; k += lanes) {
        at(colIdx[k / d] * d + k % d, (k / d * d + row % d) * d + k % d);
      }
    }
  }
};

// As in device/survey.ts.
constexpr double ROUNDING = 100 * (sizeof(Real) == 4 ? 0x1p-23 : 0x1p-52);

struct ResidualArgs {
  Entries A;
  T* out;
  const T* x;
  const T* b;
  const Slot* scale;
  T* excess;  // null: not wanted
  const Slot* xLargest;
  Slot* errors[2];  // normwise and componentwise; null: not wanted
  const T* except;
  double underflow;
};

KERNEL(residual, ResidualArgs, THREADS, 4) {
  const Entries& A = args.A;
  if (A.guard.isClosed()) return;
  const i64 row = A.rowIn(blockIdx.x);
  Wide sum{};
  double terms = 0, norm = 0, errors[2] = {0, 0};
  A.forEachIn(row, [&](i64 column, Wide value) {
    const Wide x = convert<Wide>(args.x[column]);
    sum = mulAdd(value, x, sum);
    norm += modulus(value);
    terms = fma(modulus(value), modulus(x), terms);
  });
  sum = teamReduce(sum, A.lanes);
  terms = teamReduce(terms, A.lanes);
  norm = teamReduce(norm, A.lanes);
  if (row < A.rows && A.member() == 0) {
    const Wide b = convert<Wide>(args.b[row]), difference = b - sum;
    const double size = modulus(difference);
    terms += modulus(b);
    args.out[row] = convert<T>(args.scale->re * difference);
    if (args.excess) args.excess[row] = convert<T>(fabs(args.scale->re) * Larger{}(size - ROUNDING * terms, 0.0));
    if (args.errors[0] && size > 0 && !(args.except && !isZero(args.except[row]))) {
      errors[0] = fmax(0.0, size / fma(norm, args.xLargest->re, modulus(b)));
      errors[1] = fmax(0.0, size / fma(norm, args.underflow, terms));
    }
  }
  if (!args.errors[0]) return;
  blockReduce(errors, Larger{});
  if (threadIdx.x != 0) return;
  raise(&args.errors[0]->re, errors[0]);
  raise(&args.errors[1]->re, errors[1]);
}

struct InverseDiagonalArgs {
  Entries A;
  T* out;
  i64 absolute;
};

// Aᵢᵢ, in every lane of the row's team.
DEVICE Wide diagonalOf(const Entries& A, i64 row) {
  Wide sum{};
  A.forEachIn(row, [&](i64 column, Wide value) { sum = row == column ? sum + value : sum; });
  return teamReduce(sum, A.lanes);
}

KERNEL(inverseDiagonal, InverseDiagonalArgs, THREADS, 4) {
  if (args.A.guard.isClosed()) return;
  const i64 row = args.A.rowIn(blockIdx.x);
  const c128 entry = convert<c128>(diagonalOf(args.A, row));
  if (row >= args.A.rows || args.A.member() != 0) return;
  args.out[row] = convert<T>(divide(c128{1, 0}, args.absolute ? c128{modulus(entry), 0} : entry));
}

// The fields of device/survey.ts, in its order. The least of something is kept as the largest of its negative.
enum Summed {
  POSITIVE, NEGATIVE, ZERO, EMPTY, LONE, BALANCED, LENGTH_SQUARES, EXCESS, EXCESS_SQUARES, OFF_DIAGONAL, SUMS
};
enum Extreme { SMALLEST_ENTRY, SMALLEST_ROW, SMALLEST_DIAGONAL, LARGEST, EXTREMES };

struct SurveyArgs {
  Entries A;
  double* parts;  // SUMS + EXTREMES for each block
  double dwarfed, mostOffDiagonal;
  i64 tiles;
};

// Blocks stride over the rows, and each leaves the survey of its own.
KERNEL(survey, SurveyArgs, THREADS, 2) {
  const Entries& A = args.A;
  double sums[SUMS] = {}, extremes[EXTREMES] = {-HUGE_VAL, -HUGE_VAL, -HUGE_VAL, 0};
  const auto noteLeast = [&](Extreme which, double size) {
    if (size > 0) extremes[which] = fmax(extremes[which], -size);
  };
  for (i64 tile = blockIdx.x; tile < args.tiles; tile += gridDim.x) {
    const i64 row = A.rowIn(tile);
    Wide sum{}, diagonal{};
    double largest = 0, others = 0, length = 0;
    A.forEachIn(row, [&](i64 column, Wide value) {
      const double size = modulus(value);
      largest = Larger{}(size, largest);
      noteLeast(SMALLEST_ENTRY, size);
      sum = sum + value;
      length++;
      if (column == row) diagonal = diagonal + value;
      else others += size;
    });
    sum = teamReduce(sum, A.lanes);
    diagonal = teamReduce(diagonal, A.lanes);
    others = teamReduce(others, A.lanes);
    length = teamReduce(length, A.lanes);
    largest = teamReduce(largest, A.lanes, Larger{});
    if (row >= A.rows || A.member() != 0) continue;
    const double pivot = modulus(diagonal);
    const double excess = pivot > 0 ? fmin(1.0, fmax(-1.0, divide(convert<c128>(sum), convert<c128>(diagonal)).re)) : 0;
    sums[POSITIVE] += imaginaryPart(diagonal) == 0 && realPart(diagonal) > 0;
    sums[NEGATIVE] += imaginaryPart(diagonal) == 0 && realPart(diagonal) < 0;
    sums[ZERO] += pivot == 0;
    sums[EMPTY] += largest == 0;
    sums[LONE] += pivot > 0 && others <= args.dwarfed * pivot;
    sums[BALANCED] += modulus(sum) <= ROUNDING * (pivot + others);
    sums[LENGTH_SQUARES] += length * length;
    sums[EXCESS] += excess;
    sums[EXCESS_SQUARES] += excess * excess;
    if (pivot > 0) sums[OFF_DIAGONAL] += fmin(others / pivot, args.mostOffDiagonal);
    noteLeast(SMALLEST_ROW, largest);
    noteLeast(SMALLEST_DIAGONAL, pivot);
    extremes[LARGEST] = Larger{}(largest, extremes[LARGEST]);
  }
  blockReduce(sums, Plus{});
  blockReduce(extremes, Larger{});
  if (threadIdx.x != 0) return;
  double* part = args.parts + (SUMS + EXTREMES) * blockIdx.x;
  for (int k = 0; k < SUMS; k++) part[k] = sums[k];
  for (int k = 0; k < EXTREMES; k++) part[SUMS + k] = extremes[k];
}

struct SizesArgs {
  Entries A;
  double* rows;
  double* diagonals;  // null: not wanted
};

// The size of each row's largest entry, and of its diagonal entry.
KERNEL(sizes, SizesArgs, THREADS, 4) {
  const Entries& A = args.A;
  const i64 row = A.rowIn(blockIdx.x);
  double largest = 0;
  A.forEachIn(row, [&](i64, Wide value) { largest = Larger{}(modulus(value), largest); });
  largest = teamReduce(largest, A.lanes, Larger{});
  const double diagonal = args.diagonals ? modulus(diagonalOf(A, row)) : 0;
  if (row >= A.rows || A.member() != 0) return;
  args.rows[row] = largest;
  if (args.diagonals) args.diagonals[row] = diagonal;
}

struct SymmetryArgs {
  Entries A;
  const double* rowSizes;
  unsigned* differs;  // zero before
  i64 isSorted;       // CSR is; the blocks of BSR come in any order, and may repeat
};

DEVICE Wide entryAt(const SymmetryArgs& args, int row, int column) {
  const Entries& A = args.A;
  if (!A.rowPtr) return convert<Wide>(A.values[row * A.rowStride + column * A.columnStride]);
  const int d = A.blockSize, blockRow = args.isSorted ? row : row / d, end = A.rowPtr[blockRow + 1];
  int k = A.rowPtr[blockRow];
  Wide sum{};
  if (args.isSorted) {
    for (int high = end; k < high;) {
      const int middle = k + (high - k) / 2;
      if (A.colIdx[middle] < column) k = middle + 1;
      else high = middle;
    }
    return k < end && A.colIdx[k] == column ? convert<Wide>(A.values[k]) : sum;
  }
#pragma unroll 1
  for (const int blockColumn = column / d; k < end; k++) {
    if (A.colIdx[k] == blockColumn) sum = sum + convert<Wide>(A.values[(i64(k) * d + row % d) * d + column % d]);
  }
  return sum;
}

// Looks up the mirror image of every entry.
KERNEL(compareMirrors, SymmetryArgs, THREADS, 4) {
  const i64 row = args.A.rowIn(blockIdx.x);
  bool differs = false;
  args.A.forEachIn(row, [&](i64 column, Wide value) {
    const Wide gap = (args.isSorted ? value : entryAt(args, row, column)) - conjugate(entryAt(args, column, row));
    if (!isZero(gap)) differs |= modulus(gap) > ROUNDING * fmin(args.rowSizes[row], args.rowSizes[column]);
  });
  if (__any_sync(ALL_LANES, differs) && laneIndex() == 0) atomicOr(args.differs, 1u);
}
