/**
 * A transformation on the device: the steps that lead from b to the residual that a method takes, and from its
 * correction to a candidate and all that the test of accuracy needs to know of that. Residuals are those of the given A.
 */

import type { Command } from '../device/commands.js';
import type { Linear } from '../device/linear.js';
import type { Step } from '../device/recording.js';
import { minus } from '../device/scalar-ops.js';
import type { Resident, Slot, Span } from '../device/storage.js';
import type { Workspace } from '../device/workspace.js';
import { maxExponentOf, partsOf, type Values } from '../matrix/dtype.js';
import { recycledZeros } from '../matrix/recycling.js';
import { transposing } from '../matrix/transpose.js';
import type { CsrMatrix } from '../matrix/types.js';
import type { WorkContext } from '../runtime/context.js';
import { inTurns } from '../runtime/event-loop.js';
import { type Basis, isFree, Role, reciprocalsOf, type Transformation, weightsOf } from '../system/transformation.js';
import { type FurtherTest, type Measurement, type Measuring, measuringErrors, type RoundState } from './measuring.js';

/** Each matrix of a basis, with its adjoint. */
type Projector = readonly (readonly [matrix: Resident, adjoint: Resident])[];

/** Diagonal matrices, of which any may be absent because it would be the identity. */
interface Diagonals {
  /** From A's residual to the method's, and from the method's correction to x's. Both are zero for what is taken out. */
  readonly toWorking?: Span;
  readonly fromWorking?: Span;
  readonly free?: Span;
  readonly held?: Span;
  readonly notHeld?: Span;
  readonly inverses?: Span;
  /** The weights of the rows in the further tests: over their sizes; equilibrated; and from there to x's units. */
  readonly overRowSizes?: Span;
  readonly equilibrated?: Span;
  readonly toUnitsOfX?: Span;
}

function times(out: Span, x: Span, diagonal: Span | undefined): Command[] {
  return diagonal ? [{ kind: 'multiply', out, x, y: diagonal }] : out === x ? [] : [{ kind: 'copy', out, x }];
}

const norm = (x: Span, into: Slot): Command => ({ kind: 'reduce', reduction: 'norm2', x, into });

function diagonalsOf(transformation: Transformation, workspace: Workspace): Diagonals {
  const { elimination, rowSizes, scales, scalesIterations } = transformation;
  const isScaled = scales && scalesIterations;
  const upload = (passes: (role: Role) => boolean, factors?: Float64Array): Span =>
    workspace.diagonal(weightsOf(workspace.length, transformation, passes, factors));
  const isKept = (role: Role): boolean => role !== Role.Held;
  const free = elimination && upload(isFree);
  const byRows = scales && upload(isFree, scales.rows);
  const isSymmetric = scales && scales.rows === scales.columns;
  const most = 2 ** maxExponentOf(workspace.dtype);
  return {
    free,
    toWorking: isScaled ? byRows : free,
    fromWorking: !isScaled ? free : isSymmetric ? byRows : upload(isFree, scales.columns),
    held: elimination?.held && upload((role) => role === Role.Held),
    notHeld: elimination?.held && upload(isKept),
    inverses: elimination?.inverses && workspace.vectorOf(elimination.inverses),
    overRowSizes: rowSizes && upload(isKept, reciprocalsOf(rowSizes, most)),
    equilibrated: byRows ?? (elimination?.inverses && free),
    toUnitsOfX: isSymmetric ? byRows : undefined,
  };
}

async function projectorOf(basis: Basis, workspace: Workspace, context: WorkContext): Promise<Projector> {
  const upload = async (A: CsrMatrix): Promise<Resident> =>
    workspace.adopt(await workspace.backend.upload(A, { context, fewProducts: true }));
  const pairs: [Resident, Resident][] = [];
  for (const M of basis)
    pairs.push([await upload(M), await upload((await inTurns(transposing(M, true), context)) as CsrMatrix)]);
  return pairs;
}

/** What `Rounds` measures with. */
export async function transformedMeasuring(
  transformation: Transformation,
  workspace: Workspace,
  context: WorkContext,
): Promise<Measuring> {
  const { nullSpace } = transformation;
  const diagonals = diagonalsOf(transformation, workspace);
  const right = nullSpace && (await projectorOf(nullSpace.right, workspace, context));
  const left =
    nullSpace && (nullSpace.left === nullSpace.right ? right : await projectorOf(nullSpace.left, workspace, context));
  return (A, state) => new Transformed(transformation, diagonals, left && right && { left, right }, A, state);
}

class Transformed implements Measurement {
  readonly transformation: Transformation;
  readonly tests: FurtherTest[] = [];
  readonly working: Measurement['working'];
  readonly excessNorm: Slot | undefined;
  readonly projection: Measurement['projection'];
  readonly #diagonals: Diagonals;
  readonly #projectors: Record<'left' | 'right', Projector> | undefined;
  readonly #A: Linear;
  readonly #state: RoundState;
  /** b, or its projection. */
  readonly #b: Span;
  readonly #heldValues: Span | undefined;
  readonly #scratch: Span;
  readonly #excess: Span | undefined;
  /** What each matrix of a basis gives. */
  readonly #coordinates: Span[];
  readonly #slots: Record<'rowsNorm' | 'rowsOfB' | 'evenNorm' | 'evenOfB' | 'inUnitsNorm' | 'xNorm', Slot>;

  constructor(
    transformation: Transformation,
    diagonals: Diagonals,
    projectors: Record<'left' | 'right', Projector> | undefined,
    A: Linear,
    state: RoundState,
  ) {
    const { workspace } = state;
    this.transformation = transformation;
    this.#diagonals = diagonals;
    this.#projectors = projectors;
    this.#A = A;
    this.#state = state;
    this.#b = projectors ? workspace.vector() : state.b;
    this.#heldValues = diagonals.held && workspace.vector();
    this.#scratch = workspace.vector();
    this.#excess = A.matrix && workspace.vector();
    const pairs = projectors ? [...projectors.left, ...projectors.right] : [];
    const stages = projectors ? Math.max(projectors.left.length, projectors.right.length) : 0;
    this.#coordinates = Array.from({ length: stages }, () => workspace.vector(Math.max(...pairs.map(([M]) => M.rows))));
    this.#slots = workspace.slots('rowsNorm', 'rowsOfB', 'evenNorm', 'evenOfB', 'inUnitsNorm', 'xNorm');
    this.working = workspace.slots('norm', 'reference');
    this.excessNorm = A.matrix && workspace.slots('excess').excess;
    this.projection = projectors && workspace.slots('isOn', 'normBefore', 'normRemoved');
    const { rowsNorm, rowsOfB, evenNorm, evenOfB, inUnitsNorm, xNorm } = this.#slots;
    if (diagonals.overRowSizes) this.tests.push({ norm: rowsNorm, reference: rowsOfB });
    if (diagonals.equilibrated) this.tests.push({ norm: evenNorm, reference: evenOfB });
    if (diagonals.toUnitsOfX) this.tests.push({ norm: inUnitsNorm, reference: xNorm, isOfCandidate: true });
  }

  hold(values: Values | undefined): void {
    const { backend, dtype, length } = this.#state.workspace;
    const [held, into] = [this.transformation.elimination?.held, this.#heldValues];
    if (!held || !into) return;
    const [all, parts] = [recycledZeros(dtype, length), partsOf(dtype)];
    for (let k = 0; values && k < values.length; k++)
      all[parts * held[Math.floor(k / parts)] + (k % parts)] = values[k];
    backend.write(into.block, 0, all);
  }

  begin(): Step[] {
    const { b, x, r, slots } = this.#state;
    const { toWorking, notHeld, inverses, overRowSizes, equilibrated } = this.#diagonals;
    const [A, { projection }] = [this.#A, this];
    const steps: Step[] = this.#heldValues
      ? [...times(x, this.#heldValues, undefined), ...A.residual(x, b, slots.one, r), ...times(r, r, notHeld)]
      : [{ kind: 'fill', out: x, value: 0 }, ...times(r, b, undefined)];
    if (projection) {
      // The second pass removes what the rounding of the first has left, which counts if little else is.
      steps.push(norm(r, projection.normBefore), ...times(this.#b, b, undefined), ...this.#project('left', r, this.#b));
      steps.push(
        norm(this.#coordinatesOn('left').at(-1) as Span, projection.normRemoved),
        ...this.#project('left', r, this.#b),
      );
    }
    steps.push(norm(r, slots.bNorm), ...this.#weightedNorm(r, overRowSizes, this.#slots.rowsOfB));
    if (inverses) steps.push(...this.#meetFixingRows(x, inverses), ...A.residual(x, this.#b, slots.one, r));
    steps.push(...this.#weightedNorm(r, equilibrated, this.#slots.evenOfB));
    return [...steps, ...times(r, r, toWorking), norm(r, this.working.reference)];
  }

  complete(isGuess: boolean, add: Command): Step[] {
    const { candidate, r, slots } = this.#state;
    const { free, fromWorking, inverses } = this.#diagonals;
    const steps: Step[] = [...times(candidate, candidate, isGuess ? free : fromWorking), add];
    // A basis of two matrices is less exactly orthonormal, and takes two passes.
    for (const _ of this.#projectors?.right ?? []) steps.push(...this.#project('right', candidate));
    if (!inverses || !this.transformation.elimination?.isInexact) return steps;
    return [
      ...steps,
      ...this.#A.residual(candidate, this.#b, slots.one, r),
      ...this.#meetFixingRows(candidate, inverses),
    ];
  }

  measure(): Step[] {
    const { candidate, r, slots } = this.#state;
    const { toWorking, held, notHeld, overRowSizes, equilibrated, toUnitsOfX } = this.#diagonals;
    const [excess, scratch] = [this.#excess, this.#scratch];
    const steps = measuringErrors(this.#A, this.#state, this.#b, { excess, except: held });
    steps.push(...times(r, r, notHeld), norm(r, slots.rNorm));
    if (excess && this.excessNorm) {
      steps.push(...times(excess, excess, notHeld), norm(excess, this.excessNorm));
      steps.push(...this.#weightedNorm(excess, overRowSizes, this.#slots.rowsNorm));
      steps.push(...this.#weightedNorm(excess, equilibrated, this.#slots.evenNorm));
    }
    if (toUnitsOfX)
      steps.push(
        ...this.#weightedNorm(scratch, toUnitsOfX, this.#slots.inUnitsNorm),
        norm(candidate, this.#slots.xNorm),
      );
    if (this.#projectors) steps.push(...this.#project('left', r));
    return [...steps, ...times(r, r, toWorking), norm(r, this.working.norm)];
  }

  /** It leaves the weighted vector in `scratch`. */
  #weightedNorm(vector: Span, weights: Span | undefined, into: Slot): Step[] {
    return weights ? [...times(this.#scratch, vector, weights), norm(this.#scratch, into)] : [];
  }

  /** With the residual of `x` in r. */
  #meetFixingRows(x: Span, inverses: Span): Step[] {
    const scratch = this.#scratch;
    return [
      ...times(scratch, this.#state.r, inverses),
      { kind: 'combine', out: x, alpha: 1, x: scratch, beta: 1, y: x },
    ];
  }

  #coordinatesOn(side: 'left' | 'right'): Span[] {
    return this.#projectors?.[side].map(([M], k) => ({ ...this.#coordinates[k], length: M.rows })) ?? [];
  }

  /** Takes the part that lies in a null space out of `vector`, and the same part out of `also`. */
  #project(side: 'left' | 'right', vector: Span, also?: Span): Step[] {
    if (!this.#projectors || !this.projection) return [];
    const [[[toFirst, toVectors], mixing], [first, second]] = [this.#projectors[side], this.#coordinatesOn(side)];
    const alpha = minus(this.projection.isOn);
    const product = (matrix: Resident, x: Span, y: Span): Command => ({
      kind: 'product',
      matrix,
      x,
      y,
      alpha: 1,
      beta: 0,
    });
    const remove = (y: Span): Command => ({ kind: 'product', matrix: toVectors, x: first, y, alpha, beta: 1 });
    return [
      product(toFirst, vector, first),
      ...(mixing ? [product(mixing[0], first, second), product(mixing[1], second, first)] : []),
      ...(also ? [vector, also] : [vector]).map(remove),
    ];
  }
}
