// The true residual, the inverse diagonal, the survey and the test of symmetry, for CSR, BSR and dense matrices alike.
// They run once for each solve or set-up, so each reads the plain arrays once. A team of lanes takes a row.
#include "control.cuh"

struct Entries {
  Guard guard;
  const int* rowPtr;  // null: dense
  const int* colIdx;
  const T* values;
  i64 rows, cols;
  i64 blockSize;                // 1 for CSR
  i64 rowStride, columnStride;  // of a dense matrix
  i64 lanes;                    // a power of two

  DEVICE int member() const { return threadIdx.x % int(lanes); }
  DEVICE i64 rowsPerBlock() const { return THREADS / int(lanes); }
  DEVICE i64 team() const { return threadIdx.x / int(lanes); }

  // Calls visit(column, value) for this lane's share of a row, if there is such a row.
  template <class Visit>
  DEVICE void forEachIn(i64 row, Visit visit) const {
    const i64 d = blockSize;
    const auto at = [&](i64 column, i64 k) { visit(column, convert<Wide>(values[k])); };
    if (row >= rows) return;
    if (!rowPtr) {
      for (i64 j = member(); j < cols; j += lanes) at(j, row * rowStride + j * columnStride);
    } else if (d == 1) {
#pragma unroll 4
      for (i64 k = i64(rowPtr[row]) + member(); k < rowPtr[row + 1]; k += lanes) at(colIdx[k], k);
    } else {
      for (i64 k = rowPtr[row / d] * d + member(); k < rowPtr[row / d + 1] * d; k += lanes) {
        at(colIdx[k / d] * d + k % d, (k / d * d + row % d) * d + k % d);
      }
    }
  }
};

// As in device/survey.ts.
constexpr double ROUNDING = 100 * (sizeof(Real) == 4 ? 0x1p-23 : 0x1p-52);

DEVICE double modulus(f64 a) { return fabs(a); }
DEVICE double modulus(c128 a) { return a.im == 0 ? fabs(a.re) : hypot(a.re, a.im); }

// Calls finish(row, sum) once for each row, with the sum of term(row, column, value) over its entries.
template <class Term, class Finish>
DEVICE void sumRows(const Entries& A, Term term, Finish finish) {
  const i64 row = blockIdx.x * A.rowsPerBlock() + A.team();
  Wide sum{};
  A.forEachIn(row, [&](i64 column, Wide value) { sum = term(row, column, value, sum); });
  sum = warpReduce(sum, A.lanes);
  if (row < A.rows && A.member() == 0) finish(row, sum);
}

struct ResidualArgs {
  Entries A;
  T* out;
  const T* x;
  const T* b;
  const Slot* scale;
};

KERNEL(residual, ResidualArgs, THREADS, 4) {
  if (args.A.guard.isClosed()) return;
  sumRows(
      args.A, [&](i64, i64 column, Wide value, Wide sum) { return mulAdd(value, convert<Wide>(args.x[column]), sum); },
      [&](i64 row, Wide sum) { args.out[row] = convert<T>(args.scale->re * (convert<Wide>(args.b[row]) - sum)); });
}

struct InverseDiagonalArgs {
  Entries A;
  T* out;
  i64 absolute;
};

KERNEL(inverseDiagonal, InverseDiagonalArgs, THREADS, 4) {
  if (args.A.guard.isClosed()) return;
  sumRows(
      args.A, [](i64 row, i64 column, Wide value, Wide sum) { return row == column ? sum + value : sum; },
      [&](i64 row, Wide sum) {
        const c128 entry = convert<c128>(sum);
        args.out[row] = convert<T>(divide(c128{1, 0}, args.absolute ? c128{modulus(entry), 0} : entry));
      });
}

// The size of the row's largest entry, in every lane of its team.
DEVICE double sizeOfRow(const Entries& A, i64 row) {
  double largest = 0;
  A.forEachIn(row, [&](i64, Wide value) { largest = Larger{}(modulus(value), largest); });
  return warpReduce(largest, A.lanes, Larger{});
}

// The fields of device/survey.ts, in its order. The least of something is kept as the largest of its negative.
enum Summed { POSITIVE, NEGATIVE, ZERO, EMPTY, LONE, BALANCED, LENGTH_SQUARES, EXCESS, EXCESS_SQUARES, SUMS };
enum Extreme { SMALLEST_ENTRY, SMALLEST_ROW, SMALLEST_DIAGONAL, LARGEST, EXTREMES };

struct SurveyArgs {
  Entries A;
  double* parts;  // SUMS + EXTREMES for each block
  double dwarfed;
};

// Blocks stride over the rows, and each leaves the survey of its own.
KERNEL(survey, SurveyArgs, THREADS, 2) {
  const Entries& A = args.A;
  double sums[SUMS] = {}, extremes[EXTREMES] = {-HUGE_VAL, -HUGE_VAL, -HUGE_VAL, 0};
  const auto noteLeast = [&](Extreme which, double size) {
    if (size > 0) extremes[which] = fmax(extremes[which], -size);
  };
  for (i64 first = blockIdx.x * A.rowsPerBlock(); first < A.rows; first += gridDim.x * A.rowsPerBlock()) {
    const i64 row = first + A.team();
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
    sum = warpReduce(sum, A.lanes);
    diagonal = warpReduce(diagonal, A.lanes);
    others = warpReduce(others, A.lanes);
    length = warpReduce(length, A.lanes);
    largest = warpReduce(largest, A.lanes, Larger{});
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

struct SymmetryArgs {
  Entries A;
  double* rowSizes;
  unsigned* differs;  // zero before
  i64 isSorted;       // CSR is; the blocks of BSR come in any order, and may repeat
};

KERNEL(rowSizes, SymmetryArgs, THREADS, 4) {
  const i64 row = blockIdx.x * args.A.rowsPerBlock() + args.A.team();
  const double size = sizeOfRow(args.A, row);
  if (row < args.A.rows && args.A.member() == 0) args.rowSizes[row] = size;
}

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
  for (const int blockColumn = column / d; k < end; k++) {
    if (A.colIdx[k] == blockColumn) sum = sum + convert<Wide>(A.values[(i64(k) * d + row % d) * d + column % d]);
  }
  return sum;
}

// Looks up the mirror image of every entry.
KERNEL(compareMirrors, SymmetryArgs, THREADS, 4) {
  const i64 row = blockIdx.x * args.A.rowsPerBlock() + args.A.team();
  bool differs = false;
  args.A.forEachIn(row, [&](i64 column, Wide value) {
    const Wide gap = (args.isSorted ? value : entryAt(args, row, column)) - conjugate(entryAt(args, column, row));
    if (!isZero(gap)) differs |= modulus(gap) > ROUNDING * fmin(args.rowSizes[row], args.rowSizes[column]);
  });
  if (__any_sync(ALL_LANES, differs) && laneIndex() == 0) atomicOr(args.differs, 1u);
}
