/** What `Rounds` asks of a transformed system, and the part of measuring a candidate that all systems share. */
import type { Command } from '../device/commands.js';
import type { Linear } from '../device/linear.js';
import type { Step } from '../device/recording.js';
import { scalars, set } from '../device/scalar-ops.js';
import type { Slot, Span } from '../device/storage.js';
import { hasDoubles } from '../device/traits.js';
import type { Workspace } from '../device/workspace.js';
import type { Values } from '../matrix/dtype.js';
import type { Transformation } from '../system/transformation.js';

/** The vectors and scalars of `Rounds` that are measured, or that receive what is. */
export interface RoundState {
  readonly workspace: Workspace;
  readonly b: Span;
  readonly x: Span;
  readonly candidate: Span;
  readonly r: Span;
  readonly slots: Record<'one' | 'scale' | 'bNorm' | 'rNorm' | 'xLargest' | 'normwise' | 'componentwise', Slot>;
}

/** It passes if a weighted norm of the residual, with rounding left out, is at most rtol times the reference. */
export interface FurtherTest {
  readonly norm: Slot;
  readonly reference: Slot;
  /** The reference comes from the candidate, so it says nothing until that is near the solution. */
  readonly isOfCandidate?: boolean;
}

/** Its numbers are in the caller's units, so `scale` is 1. */
export interface Measurement {
  readonly transformation: Transformation;
  readonly tests: readonly FurtherTest[];
  /** The norm of the residual that the method takes, and that of its right-hand side. */
  readonly working: Record<'norm' | 'reference', Slot>;
  /** The norm of the residual with rounding left out, for a matrix. */
  readonly excessNorm: Slot | undefined;
  /** With a null space: whether b is projected, as 1 or 0, its norm before that, and the norm of what is removed. */
  readonly projection: Record<'isOn' | 'normBefore' | 'normRemoved', Slot> | undefined;
  /** Sets the values of the held unknowns, which are zeros by default. */
  hold(values: Values | undefined): void;
  /** Measures b, sets x to what is known of it, and r to the method's right-hand side. */
  begin(): Step[];
  /** Makes a candidate of the method's correction, or of a guess. `add` adds x to either. */
  complete(isGuess: boolean, add: Command): Step[];
  /** Measures the candidate, and sets r to the residual that the method takes. */
  measure(): Step[];
}

export type Measuring = (A: Linear, state: RoundState) => Measurement;

/** r = scale·(b − A·candidate), with the candidate's largest entry and, where they can be had, its backward errors. */
export function measuringErrors(
  A: Linear,
  { workspace, candidate, r, slots }: RoundState,
  b: Span,
  { excess, except }: { readonly excess?: Span; readonly except?: Span } = {},
): Step[] {
  const { xLargest, normwise, componentwise, scale } = slots;
  const hasErrors = A.matrix && hasDoubles(workspace.backend.traits);
  const extras = hasErrors ? { excess, errors: { xLargest, normwise, componentwise, except } } : undefined;
  return [
    { kind: 'reduce', reduction: 'normInf', x: candidate, into: xLargest },
    scalars(set(normwise, hasErrors ? 0 : Number.NaN), set(componentwise, hasErrors ? 0 : Number.NaN)),
    ...A.residual(candidate, b, scale, r, extras),
  ];
}
