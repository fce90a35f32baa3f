import type { Survey } from '../device/survey.js';
import { unitScale } from '../matrix/dtype.js';
import type { WorkContext } from '../runtime/context.js';
import type { MatrixCopies } from './copies.js';
import type { Transformation } from './transformation.js';

/** What is known of a matrix before a solver is chosen. It is the same on all ranks that share the matrix. */
export interface MatrixProperties {
  /** Absent for a function. */
  readonly survey?: Survey;
  /** Absent if the caller's choice made the test needless. */
  readonly isHermitian?: boolean;
}

/** An entry that is a smaller share of the largest than this has no place in a single-precision copy. */
export const SINGLE_RANGE = 2 ** -100;

/** The matrix that an iteration works with. */
export interface WorkingMatrix {
  readonly copies: MatrixCopies;
  /** The size of its largest entry, within a factor of four if it was scaled. 0 for a function. */
  readonly largest: number;
}

/** A matrix to solve with, on no device in particular. It owns its copies. */
export class Problem {
  /** As it was given. Residuals are computed with it. */
  readonly A: MatrixCopies;
  /** Without the unknowns that are taken out. It is A itself if there are none, or if that is a function. */
  readonly reduced: MatrixCopies;
  /** Of the reduced matrix. */
  readonly properties: MatrixProperties;
  /** Absent for a well-scaled system with nothing to take out, which then costs nothing more. */
  readonly transformation: Transformation | undefined;
  #equilibrated: MatrixCopies | undefined;

  constructor(A: MatrixCopies, properties: MatrixProperties, transformation?: Transformation, reduced = A) {
    this.A = A;
    this.reduced = reduced;
    this.properties = properties;
    this.transformation = transformation;
  }

  /** The size of the reduced matrix's largest entry, or 0 for a function. */
  get largest(): number {
    return this.properties.survey?.largest ?? 0;
  }

  async working(context: WorkContext): Promise<WorkingMatrix> {
    const { scales, scalesIterations } = this.transformation ?? {};
    if (!scales || !scalesIterations) return { copies: this.reduced, largest: this.largest };
    this.#equilibrated ??= await (await import('./derive.js')).scaledCopies(this.reduced, scales, context);
    return { copies: this.#equilibrated, largest: 1 };
  }

  dispose(): void {
    for (const copies of new Set([this.A, this.reduced, this.#equilibrated])) copies?.dispose();
  }
}

/** A power of two by which a matrix has entries near 1. As M⁻¹ it changes no iterate, and keeps squares in range. */
export function unitOf({ copies, largest }: WorkingMatrix): number {
  return unitScale(largest, copies.shape.dtype);
}
