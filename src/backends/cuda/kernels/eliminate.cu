// One step of the fronts of a level: factors the diagonal block of each one's next tile, and then the rows below it.
#include "fronts.cuh"

constexpr bool IS_SINGLE = sizeof(Real) == 4;
// The matrix is scaled to entries of about 1. A pivot below the first size is replaced by one of the second, about √ε.
// All replacements have one sign, that of a saddle point's constraints. With both, the large terms that they bring can
// cancel on the diagonal alone, and then grow again: Darcy flow lost all its digits that way.
constexpr Real TINY_PIVOT = IS_SINGLE ? 0x1p-21 : 0x1p-40, PERTURBED_PIVOT = IS_SINGLE ? 0x1p-12 : 0x1p-24;
// (1 + √17)/8, of Bunch and Kaufman (1977).
constexpr Real GROWTH_BALANCE = 0.6404;
// LU keeps the diagonal, which the matching chose, if it has this share of its column's largest entry.
constexpr Real DIAGONAL_SHARE = 0.25;

constexpr int BLOCK_WARPS = 4;

struct StepArgs {
  Tree tree;
  i64 firstBlock, first;  // the level's first front, or its first tile
  i64 step;
  PivotRow* pivots;
  Report* report;
  double roundingLimit;  // a definite matrix has no pivot below the negative of this
};

// By columns.
using Square = T[TILE][TILE + 1];

// The row of a column's largest entry, among some that are not none.
DEVICE int largestIn(const T* column, unsigned rows) {
  const int lane = laneIndex();
  const unsigned key = rows >> lane & 1 ? __float_as_uint(magnitude(column[lane])) / 2 / WARP * WARP + WARP + lane : 0;
  return warpReduce(key, WARP, Larger{}) % WARP;
}

struct Pivot {
  int row, column;
  int second = -1;  // the other row and column of a 2×2 pivot
};

DEVICE Pivot chooseSymmetric(const Square& S, unsigned left) {
  const int c = __ffs(left) - 1;
  if (left == 1u << c) return {c, c};
  const int d = largestIn(S[c], left & ~(1u << c));
  const Real own = magnitude(S[c][c]), coupling = magnitude(S[c][d]);
  if (!(own < GROWTH_BALANCE * coupling) || coupling < TINY_PIVOT) return {c, c};
  const Real other = max(coupling, magnitude(S[d][largestIn(S[d], left & ~(1u << d))]));
  if (own * other >= GROWTH_BALANCE * coupling * coupling) return {c, c};
  return magnitude(S[d][d]) >= GROWTH_BALANCE * other ? Pivot{d, d} : Pivot{c, c, d};
}

DEVICE Pivot chooseRow(const Square& S, unsigned left, int c) {
  const int best = largestIn(S[c], left);
  return {left >> c & 1 && magnitude(S[c][c]) >= DIAGONAL_SHARE * magnitude(S[c][best]) ? c : best, c};
}

// A block takes a front. Its warps all choose the same pivots, and share the columns to update, a lane to a row.
// Nothing is swapped: masks say which rows and columns are left.
KERNEL(factorDiagonal, StepArgs, BLOCK_WARPS* WARP, 4) {
  __shared__ Square S, multipliers;
  __shared__ Choice choices[TILE];
  __shared__ PivotRow pivots[TILE], inverses[TILE];
  const Tree& tree = args.tree;
  const Front front = tree.fronts[args.first + args.firstBlock + blockIdx.x];
  const Tile tile = tree.tiles[front.firstTile + args.step];
  const int lane = laneIndex(), size = tile.size, position = front.position + tile.start;
  const bool isGeneral = tree.pivoting == BY_ROWS;
  const i64 corner = i64(tile.start) * front.order + tile.start;
  T *L = tree.panel(front, 0) + corner, *W = tree.panel(front, 1) + corner;
#pragma unroll
  for (int k = 0; k < TILE / BLOCK_WARPS; k++) {
    const int j = warpIndex() + k * BLOCK_WARPS;
    if (lane < j || lane >= size) continue;
    const T below = L[i64(j) * front.order + lane];
    S[lane][j] = isGeneral ? W[i64(j) * front.order + lane] : tree.mirror(below);
    if (lane > j) S[j][lane] = below;
  }

  const T one = convert<T>(1.0);
  const auto diagonal = [&](int i, int j) { return tree.isHermitian ? convert<T>(realPart(S[j][i])) : S[j][i]; };
  unsigned rows = ALL_LANES >> (TILE - size), columns = rows;
  int perturbed = 0, firstIndefinite = TILE;
  Real smallest = INFINITY;
  for (int step = 0; step < size; step++) {
    __syncthreads();
    const Pivot pivot = isGeneral ? chooseRow(S, rows, step)
                        : tree.pivoting == SYMMETRIC ? chooseSymmetric(S, rows)
                                                     : Pivot{step, step};
    const int r = pivot.row, c = pivot.column, d = pivot.second;
    rows &= ~(1u << r | (d < 0 ? 0 : 1u << d));
    columns &= ~(1u << c | (d < 0 ? 0 : 1u << d));
    const bool isLeft = rows >> lane & 1;
    T a = diagonal(r, c), first, second = {};
    if (d < 0) {
      const bool isDefinite = tree.pivoting == DEFINITE;
      const Real strength = isDefinite ? realPart(a) : magnitude(a);
      if (isDefinite && !(strength >= -args.roundingLimit)) firstIndefinite = min(firstIndefinite, step);
      if (!(strength >= TINY_PIVOT)) {
        a = convert<T>(isDefinite ? PERTURBED_PIVOT : -PERTURBED_PIVOT);
        perturbed++;
      } else smallest = min(smallest, magnitude(a));
      const T inverse = quotient(one, a);
      first = isLeft ? S[c][lane] * inverse : T{};
      if (threadIdx.x == 0) choices[step] = {r - step, 0}, pivots[step] = {a, T{}}, inverses[step] = {inverse, T{}};
    } else {
      const T below = S[c][d], above = tree.mirror(below), e = diagonal(d, d);
      T determinant = mulAdd(a, e, negated(below * above));
      if (tree.isHermitian) determinant = convert<T>(realPart(determinant));
      const T inverse = quotient(one, determinant);
      const PivotRow top = {e * inverse, negated(above * inverse)}, bottom = {a * inverse, negated(below * inverse)};
      smallest = min(smallest, magnitude(determinant) / max(magnitude(below), magnitude(e)));
      first = isLeft ? mulAdd(S[c][lane], top.own, S[d][lane] * bottom.ofPartner) : T{};
      second = isLeft ? mulAdd(S[c][lane], top.ofPartner, S[d][lane] * bottom.own) : T{};
      if (threadIdx.x == 0) {
        choices[step] = {c - step, 1}, pivots[step] = {a, above}, inverses[step] = top;
        choices[step + 1] = {d - step - 1, -1}, pivots[step + 1] = {e, below}, inverses[step + 1] = bottom;
      }
    }
    if (warpIndex() == 0) multipliers[step][lane] = first;
    if (d >= 0) step++;
    if (d >= 0 && warpIndex() == 0) multipliers[step][lane] = second;
    // Only this search reads a column that the update writes.
    if (tree.pivoting == SYMMETRIC) __syncthreads();
    T updated[TILE / BLOCK_WARPS];
#pragma unroll
    for (int k = 0; k < TILE / BLOCK_WARPS; k++) {
      const int j = warpIndex() + k * BLOCK_WARPS;
      if (!isLeft || !(columns >> j & 1)) continue;
      updated[k] = mulAdd(negated(first), isGeneral ? S[j][r] : tree.mirror(S[c][j]), S[j][lane]);
      if (d >= 0) updated[k] = mulAdd(negated(second), tree.mirror(S[d][j]), updated[k]);
    }
#pragma unroll
    for (int k = 0; k < TILE / BLOCK_WARPS; k++) {
      const int j = warpIndex() + k * BLOCK_WARPS;
      if (isLeft && columns >> j & 1) S[j][lane] = updated[k];
    }
  }

  __syncthreads();
  if (lane >= size) return;
  for (int j = warpIndex(); j < lane; j += BLOCK_WARPS) {
    L[i64(j) * front.order + lane] = multipliers[j][lane + choices[lane].source];
    if (isGeneral) W[i64(j) * front.order + lane] = S[lane][j + choices[j].source] * inverses[j].own;
  }
  if (warpIndex() != 0) return;
  tree.choices[position + lane] = choices[lane];
  tree.inverses[position + lane] = inverses[lane];
  args.pivots[position + lane] = pivots[lane];
  if (lane != 0) return;
  noteSmallest(&args.report->smallestPivot, smallest);
  if (perturbed > 0) atomicAdd(&args.report->perturbed, perturbed);
  if (firstIndefinite < TILE) noteLargest(&args.report->firstIndefinite, ~unsigned(position + firstIndefinite));
}

// A warp takes a tile of rows on one side, and a lane substitutes along one row, in registers. For a symmetric matrix
// that gives the row of W and of L at once. Each entry is read once.
KERNEL(solvePanel, StepArgs, WARP, IS_COMPLEX ? 8 : 16) {
  // So many entries of a row are worked on together, which hides the latency of each one's chain of products.
  constexpr int GROUP = 8;
  __shared__ UnitTriangle triangle;
  __shared__ Choice choices[TILE];
  __shared__ PivotRow inverses[TILE];
  const Tree& tree = args.tree;
  const unsigned block = args.firstBlock + blockIdx.x;
  const Tile tile = tree.tiles[args.first + block / tree.sides()];
  if (tile.index <= args.step) return;
  const Front front = tree.fronts[tile.front];
  const Tile diagonal = tree.tiles[front.firstTile + args.step];
  const int lane = laneIndex(), side = block % tree.sides(), size = diagonal.size;
  const bool isGeneral = tree.pivoting == BY_ROWS, writesW = !isGeneral || side == 1;
  if (lane < size) {
    choices[lane] = tree.choices[front.position + diagonal.start + lane];
    inverses[lane] = tree.inverses[front.position + diagonal.start + lane];
  }
  triangle.load(tree.panel(front, writesW ? 0 : 1), front.order, diagonal);
  __syncwarp();

  const i64 order = front.order, start = diagonal.start * order + tile.start + min(lane, tile.size - 1);
  T *L = tree.panel(front, 0) + start, *W = tree.panel(front, 1) + start;
  T row[TILE];
#pragma unroll
  for (int j = 0; j < TILE; j++) {
    row[j] = j < size && lane < tile.size ? tree.mirror((side ? W : L)[(j + (writesW ? choices[j].source : 0)) * order]) : T{};
  }
#pragma unroll
  for (int first = 0; first < TILE; first += GROUP) {
    if (first >= size) continue;
#pragma unroll
    for (int k = 0; k < TILE; k++) {
#pragma unroll
      for (int j = first; j < first + GROUP; j++) {
        if (k < j) row[j] = mulAdd(negated(row[k]), triangle.at(j, k), row[j]);
      }
    }
  }
  float largest = 0;
#pragma unroll
  for (int j = 0; j < TILE; j++) {
    if (j >= size || lane >= tile.size) break;
    if (writesW) W[j * order] = row[j];
    if (side == 1) continue;
    T multiplier = inverses[j].own * row[j];
    if (choices[j].partner != 0) {
      const T partner = choices[j].partner < 0 ? row[j > 0 ? j - 1 : j] : row[j + 1 < TILE ? j + 1 : j];
      multiplier = mulAdd(inverses[j].ofPartner, partner, multiplier);
    }
    L[j * order] = tree.mirror(multiplier);
    largest = Larger{}(largest, float(magnitude(multiplier)));
  }
  if (tree.pivoting == DEFINITE) return;
  largest = warpReduce(largest, WARP, Larger{});
  if (lane == 0) noteLargest(&args.report->largestMultiplier, largest);
}
