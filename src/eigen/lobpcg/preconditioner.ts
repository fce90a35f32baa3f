/** The preconditioner of LOBPCG. It is built for A − σM with σ just outside the spectrum, where that is definite. */
import { MatrixReader } from '../../auto/properties.js';
import { precondition } from '../../device/linear.js';
import { epsilonOf, unitScale } from '../../matrix/dtype.js';
import type { Multigrid } from '../../multigrid/index.js';
import { PRECONDITIONERS, type PreconditionerSpec } from '../../preconditioners/table.js';
import type { WorkContext } from '../../runtime/context.js';
import { inTurns } from '../../runtime/event-loop.js';
import { MatrixCopies } from '../../system/copies.js';
import { Problem } from '../../system/problem.js';
import { boundsOf } from '../bounds.js';
import type { Measure } from '../convergence.js';
import { suitsPanels } from '../panels.js';
import type { Pencil } from '../pencil.js';
import { entriesOf, shifted } from '../shifted.js';
import type { BlockMap } from '../space.js';

const MOST_REBUILDS = 4;
/** It is rebuilt once the Ritz values lie this many times further from its shift than from each other. */
const FAR = 8;
/** Or once the first has passed its shift by this share of their spread. */
const PAST = 1e-3;
/** How far the first shift lies beyond Gershgorin's bound, as a share of the smallest row. */
const CLEARANCE = 1e-3;

/** Multigrid may invert so small a matrix exactly, and would then never reach a null space. So it is always shifted. */
const FEW_ROWS = 5000;

export class ShiftedPreconditioner {
  apply!: BlockMap;
  readonly #pencil: Pencil;
  readonly #spec: PreconditionerSpec;
  readonly #side: number;
  readonly #count: number;
  readonly #context: WorkContext;
  #shift = 0;
  #rebuilds: number;

  /** `side` is 1 for the smallest eigenvalues, and −1 for the largest. `count` is the size of a block. */
  static async build(
    pencil: Pencil,
    spec: PreconditionerSpec,
    side: number,
    count: number,
    context: WorkContext,
  ): Promise<ShiftedPreconditioner> {
    const preconditioner = new ShiftedPreconditioner(pencil, spec, side, count, context);
    const { A, rows, dtype } = pencil.problem;
    const hasSign = (side > 0 ? A.survey?.positiveDiagonals : A.survey?.negativeDiagonals) === rows;
    const isLarge = rows > FEW_ROWS && (side > 0 || PRECONDITIONERS[spec.type].suitsNegative);
    if (preconditioner.#rebuilds === 0 || (hasSign && isLarge)) {
      await preconditioner.#buildFor(A.copies, A.survey);
    } else {
      const { lowest, highest, least } = await inTurns(boundsOf(await entriesOf(pencil, context)), context);
      const bound = hasSign ? 0 : side > 0 ? lowest : highest;
      const root = Math.sqrt(epsilonOf(dtype));
      // A shift that rounds to a penalty would leave its row empty, and the preconditioner blind to it.
      const clearance = hasSign ? root * least : Math.max(CLEARANCE * least, root * Math.abs(bound));
      await preconditioner.#moveTo(bound - side * clearance);
    }
    return preconditioner;
  }

  private constructor(pencil: Pencil, spec: PreconditionerSpec, side: number, count: number, context: WorkContext) {
    const { A, M } = pencil.problem;
    this.#pencil = pencil;
    this.#spec = spec;
    this.#side = side;
    this.#count = count;
    this.#context = context;
    this.#rebuilds =
      A.survey && (!M || M.survey) && spec.type !== 'none' && spec.type !== 'operator' ? MOST_REBUILDS : 0;
  }

  /** Rebuilds it at a new shift if the first Ritz pair and the last Ritz value call for one. */
  async adaptShift({ value, residual, image }: Measure, last: number): Promise<void> {
    const [distance, error] = [this.#side * (value - this.#shift), residual / image];
    const spread = Math.abs(last - value) + error;
    // Values that are closer together than they are accurate may be copies of one, which no shift would separate.
    const isFar = distance > FAR * spread && spread > 2 * error;
    const isMisplaced = isFar || distance < -PAST * spread;
    if (!isMisplaced || this.#rebuilds === 0 || !(spread > PAST ** 2 * Math.abs(value))) return;
    this.#rebuilds--;
    await this.#moveTo(value - this.#side * spread);
  }

  async #moveTo(shift: number): Promise<void> {
    const [pencil, context] = [this.#pencil, this.#context];
    const K = await inTurns(shifted(await entriesOf(pencil, context), shift, this.#side), context);
    const copies = pencil.space.workspace.adopt(new MatrixCopies(K));
    this.#shift = shift;
    await this.#buildFor(copies, await (await MatrixReader.on(copies, pencil.device, context)).survey());
  }

  async #buildFor(copies: MatrixCopies, survey: Problem['properties']['survey']): Promise<void> {
    const [{ problem, device, space }, { type, settings }, context] = [this.#pencil, this.#spec, this.#context];
    const { workspace } = space;
    const system = await copies.on(device, context);
    const request = {
      problem: new Problem(copies, { survey, isHermitian: true }),
      system,
      A: system.linear(workspace),
      workspace,
      context,
    };
    const unit = unitScale(survey?.largest ?? 0, space.dtype);
    const count = this.#count;
    const forPanels = type === 'amg' && suitsPanels(space, request.A.matrix, count);
    const { M, symbolic } = await (await PRECONDITIONERS[type].load()).build(
      { ...request, unit, needsDefinite: true, threads: problem.threads },
      forPanels ? { ...settings, forPanels } : settings,
    );
    this.apply = forPanels
      ? (await import('./panel-cycle.js')).panelCycle(space, symbolic as Multigrid, count)
      : space.mapOf((r, z) => precondition(M, r, z));
  }
}
