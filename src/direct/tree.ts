/** The analysis as the kernels read it, and the arrays in which they leave D. `kernels/records.ts` describes both. */
import { arrayTypeOf, type DType, isComplex, partsOf, type Values } from '../matrix/dtype.js';
import { inRanges, STEP_ELEMENTS, type Steps } from '../matrix/steps.js';
import type { Arena, WasmArray } from '../runtime/arena.js';
import { Pivoting, Scalar } from './abi.js';
import type { Analysis, EntryLists, FactorKind } from './analysis/types.js';
import { assignSlots, groupFronts } from './groups.js';
import type { DirectModule, Kernels } from './module.js';
import { smallPivotOf } from './small-pivot.js';

/** The 32-bit words of a `Front`, and the places of two of them. */
export const FRONT_WORDS = 5;
export const FRONT_ORDER = 3;
export const FRONT_PIVOTS = 4;

const SCALARS = { f32: Scalar.F32, f64: Scalar.F64, c64: Scalar.C64, c128: Scalar.C128 };
const PIVOTING = { cholesky: Pivoting.None, ldl: Pivoting.Symmetric, lu: Pivoting.Rows };

export interface FactorizationOptions {
  /** For `ldl`: a complex A equals its transpose, not its conjugate transpose. */
  readonly complexSymmetric?: boolean;
  /** The most threads to use. No result depends on it. */
  readonly threads?: number;
}

export interface Tree {
  readonly analysis: Analysis;
  readonly dtype: DType;
  readonly isHermitian: boolean;
  /** A pivot of the scaled matrix up to this size may be what rounding left of a zero, and is examined. */
  readonly smallPivot: number;
  readonly threads: number | undefined;
  readonly arena: Arena;
  readonly module: DirectModule;
  readonly kernels: Kernels;
  readonly address: number;
  readonly rootGroup: number;
  /** The rows of a vector in a solve. */
  readonly slots: number;
  /** The inverses of the analysis's orders. */
  readonly rowPosition: WasmArray<Int32Array>;
  readonly columnPosition: WasmArray<Int32Array>;
  /** The positions of the slots from n on. */
  readonly copied: WasmArray<Int32Array>;
  /** By slot. They are one array, unless the kind is `lu`. */
  readonly rowScales: WasmArray<Float64Array>;
  readonly columnScales: WasmArray<Float64Array>;
  /** A's entries, for each of the analysis's lists. */
  readonly values: ReadonlyMap<EntryLists, WasmArray<Values>>;
  readonly fronts: WasmArray<Int32Array>;
  readonly diagonal: WasmArray<Values>;
  readonly offDiagonal: WasmArray<Values>;
  readonly partner: WasmArray<Int32Array>;
}

export function hasHermitianFactors(kind: FactorKind, dtype: DType, complexSymmetric?: boolean): boolean {
  return kind === 'cholesky' || (kind === 'ldl' && !(complexSymmetric && isComplex(dtype)));
}

/** An array of `length` values of a type. */
export function valuesIn(arena: Arena, dtype: DType, length: number): WasmArray<Values> {
  return arena.array<Values>(arrayTypeOf(dtype), length * partsOf(dtype));
}

function* inverseOf(arena: Arena, order: Int32Array): Steps<WasmArray<Int32Array>> {
  const inverse = arena.ints(order.length);
  yield* inRanges(order.length, STEP_ELEMENTS, (from, to) => {
    const position = inverse.view();
    for (let k = from; k < to; k++) position[order[k]] = k;
  });
  return inverse;
}

function* addressesOf(arena: Arena, ...arrays: Int32Array[]): Steps<number[]> {
  const addresses: number[] = [];
  for (const array of arrays) addresses.push((yield* arena.copyOf(array)).address);
  return addresses;
}

export function* buildTree(
  arena: Arena,
  module: DirectModule,
  analysis: Analysis,
  dtype: DType,
  { complexSymmetric, threads }: FactorizationOptions,
): Steps<Tree> {
  const { n, kind, fronts, rowOrder, columnOrder } = analysis;
  const isHermitian = hasHermitianFactors(kind, dtype, complexSymmetric);
  const kernels = arena.kernels(module);
  const smallPivot = smallPivotOf(dtype, n);
  const address = kernels.newTree(
    SCALARS[dtype],
    PIVOTING[kind],
    isHermitian,
    module.host !== undefined,
    n,
    smallPivot,
  );

  const groups = yield* groupFronts(analysis);
  const slots = arena.ints(fronts.rowPtr[fronts.count]);
  const { copyPtr, originals, copied } = yield* assignSlots(analysis, groups, slots.view);
  const { groupPtr, firstChild, nextSibling } = groups;
  const rootGroup = firstChild.length - 1;
  kernels.setGroups(
    address,
    rootGroup,
    ...(yield* addressesOf(arena, groupPtr, firstChild, nextSibling, copyPtr, originals)),
  );
  const [pivotPtr, first, rowPtr, inParent] = yield* addressesOf(
    arena,
    fronts.pivotPtr,
    fronts.first,
    fronts.rowPtr,
    fronts.inParent,
  );
  kernels.setFronts(address, pivotPtr, first, rowPtr, slots.address, inParent);

  const values = new Map<EntryLists, WasmArray<Values>>();
  function* entriesOf(lists: EntryLists | undefined): Steps<number> {
    if (!lists) return 0;
    const [ptr, index] = yield* addressesOf(arena, lists.ptr, lists.index);
    const array = valuesIn(arena, dtype, lists.ptr[n]);
    values.set(lists, array);
    return kernels.newEntries(ptr, index, array.address);
  }
  const upper = yield* entriesOf(analysis.upper);
  const lower = (yield* entriesOf(analysis.lower)) || upper;
  kernels.setEntries(address, lower, upper, yield* entriesOf(analysis.outside));

  const results = {
    fronts: arena.ints(FRONT_WORDS * fronts.count),
    diagonal: valuesIn(arena, dtype, n),
    offDiagonal: valuesIn(arena, dtype, kind === 'ldl' ? n : 0),
    partner: arena.ints(n),
  };
  const { diagonal, offDiagonal, partner } = results;
  kernels.setResults(address, results.fronts.address, diagonal.address, offDiagonal.address, partner.address);

  const rowScales = arena.reals(n + originals.length);
  const columnScales = kind === 'lu' ? arena.reals(rowScales.length) : rowScales;
  kernels.setScales(address, rowScales.address, columnScales.address);

  const rowPosition = yield* inverseOf(arena, rowOrder);
  const columnPosition = columnOrder === rowOrder ? rowPosition : yield* inverseOf(arena, columnOrder);
  const context = { analysis, dtype, isHermitian, smallPivot, threads, arena, module, kernels };
  return {
    ...context,
    ...results,
    address,
    rootGroup,
    slots: n + originals.length,
    copied: yield* arena.copyOf(copied),
    rowScales,
    columnScales,
    rowPosition,
    columnPosition,
    values,
  };
}
