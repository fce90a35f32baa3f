/**
 * A rank's rows on its device. A product sends the halo off, multiplies by the diagonal block while it travels, and
 * then adds the coupling to the boundary rows. Everything but the block's product costs in proportion to the halo.
 */

import type { Coefficient, Command, Product, Residual, Selection } from '../device/commands.js';
import type { HostStep, Step } from '../device/recording.js';
import { add, scalars } from '../device/scalar-ops.js';
import type { Resident, Slot, Span } from '../device/storage.js';
import { Workspace } from '../device/workspace.js';
import { bytesOf, type DType, partsOf, zeros } from '../matrix/dtype.js';
import type { CsrMatrix, Matrix } from '../matrix/types.js';
import type { WorkContext } from '../runtime/context.js';
import { gathering, scattering, wholeRows } from './boundary.js';
import type { Halo } from './halo.js';
import type { Coupled } from './matrix.js';
import type { Wire } from './wire.js';

export function times(matrix: Resident, x: Span, y: Span, alpha: Coefficient = 1): Product {
  return { kind: 'product', matrix, x, y, alpha, beta: 0 };
}

async function place(store: Workspace, matrix: Matrix, productsOnly = true): Promise<Resident> {
  return store.adopt(await store.backend.upload(matrix, { productsOnly }));
}

/** What a rank with ghost columns has. */
interface Boundary {
  readonly coupling: Resident;
  readonly ghosts: Span;
  readonly gather: Resident;
  readonly scatter: Resident;
  readonly selection: Selection;
  /** An operand and a result, in the boundary rows. */
  readonly operand: Span;
  readonly result: Span;
  readonly dot: Slot;
}

/** What the true residual needs beside that. */
interface WholeRows {
  /** The boundary rows whole, their x, and what gathers its local part, which the ghosts follow. */
  readonly rows: Resident;
  readonly nearby: Span;
  readonly gatherNearby: Resident;
  readonly excess: Span;
  /** One in the boundary rows of all the rank's, and zero elsewhere. */
  readonly marks: Span;
}

async function placeBoundary(store: Workspace, { boundary, coupling }: Coupled, rows: number): Promise<Boundary> {
  const mask = store.block(boundary.byteLength);
  store.backend.write(mask, 0, boundary);
  return {
    coupling: await place(store, coupling),
    ghosts: store.vector(coupling.cols),
    gather: await place(store, gathering(coupling.dtype, boundary, rows)),
    scatter: await place(store, scattering(coupling.dtype, boundary, rows), false),
    selection: { mask: { rows: mask, count: boundary.length } },
    operand: store.vector(boundary.length),
    result: store.vector(boundary.length),
    dot: store.slots('dot').dot,
  };
}

async function placeWholeRows(store: Workspace, coupled: Coupled, block: CsrMatrix): Promise<WholeRows> {
  const { used, rows } = wholeRows({ ...coupled, block });
  const marks = zeros(block.dtype, block.rows);
  for (const row of coupled.boundary) marks[row * partsOf(block.dtype)] = 1;
  return {
    marks: store.vectorOf(marks),
    excess: store.vector(rows.rows),
    rows: await place(store, rows, false),
    nearby: store.vector(rows.cols),
    gatherNearby: await place(store, gathering(block.dtype, used, block.cols, rows.cols)),
  };
}

/** Commands name it as they would any matrix. A joint workspace replaces them with its steps, and no back end sees it. */
export abstract class JointResident implements Resident {
  readonly dtype: DType;
  /** This rank's, as are `cols`. */
  readonly rows: number;
  readonly cols: number;
  readonly values: Span;
  readonly layout: string;
  readonly workspaceBytes: number;
  /** The block on the diagonal. */
  readonly block: Resident;
  protected readonly store: Workspace;

  constructor(block: Resident, store: Workspace, rows = block.rows) {
    this.dtype = block.dtype;
    this.rows = rows;
    this.cols = block.cols;
    this.values = block.values;
    this.layout = block.layout;
    this.workspaceBytes = block.workspaceBytes;
    this.block = block;
    this.store = store;
  }

  abstract get bytes(): number;

  /** The sums that they leave are this rank's parts. */
  abstract stepsOf(command: Command): Step[];

  download(context?: WorkContext): Promise<Matrix> {
    return this.block.download(context);
  }

  dispose(): void {
    this.store.dispose();
  }
}

export class SplitResident extends JointResident {
  readonly coupled: Coupled;
  readonly #wire: Wire;
  readonly #halo: Halo;
  #packing: { readonly matrix: Resident; readonly packed: Span } | undefined;
  #boundary: Boundary | undefined;
  #whole: WholeRows | undefined;
  /** All but its block belongs to another. */
  #isRounded = false;

  /** Takes `store` over, and only borrows `block`. Without the block on the host, it serves for products only. */
  static async upload(
    wire: Wire,
    halo: Halo,
    coupled: Coupled,
    block: Resident,
    store: Workspace,
    onHost?: CsrMatrix,
  ): Promise<SplitResident> {
    const split = new SplitResident(wire, halo, coupled, block, store);
    if (halo.wanted.length > 0) {
      const matrix = await place(store, gathering(block.dtype, halo.wanted, block.cols));
      split.#packing = { matrix, packed: store.vector(matrix.rows) };
    }
    if (coupled.ghosts.length === 0) return split;
    split.#boundary = await placeBoundary(store, coupled, block.rows);
    split.#whole = onHost && (await placeWholeRows(store, coupled, onHost));
    return split;
  }

  private constructor(wire: Wire, halo: Halo, coupled: Coupled, block: Resident, store: Workspace) {
    super(block, store);
    this.coupled = coupled;
    this.#wire = wire;
    this.#halo = halo;
  }

  /** Only the block is rounded. It must not outlast this. */
  async rounded(context: WorkContext): Promise<Resident | undefined> {
    const block = await this.block.rounded?.(context);
    if (!block) return undefined;
    const store = new Workspace(this.store.backend, this.dtype, 0);
    const copy = new SplitResident(this.#wire, this.#halo, this.coupled, store.adopt(block), store);
    copy.#packing = this.#packing;
    copy.#boundary = this.#boundary;
    copy.#isRounded = true;
    return copy;
  }

  /** Of what products use. */
  get bytes(): number {
    if (this.#isRounded) return this.block.bytes;
    const [packing, boundary] = [this.#packing, this.#boundary];
    const matrices = [this.block, packing?.matrix, boundary?.coupling, boundary?.gather, boundary?.scatter];
    const vectors = [packing?.packed, boundary?.ghosts, boundary?.operand, boundary?.result];
    return [...matrices, ...vectors.map((vector) => vector?.block)].reduce((sum, part) => sum + (part?.bytes ?? 0), 0);
  }

  stepsOf(command: Command): Step[] {
    if (command.kind === 'product') return this.#product(command);
    return command.kind === 'residual' ? this.#residual(command) : [{ ...command, matrix: this.block } as Command];
  }

  /** Solvers' products have one column, and are not transposed. The α of a step of relaxation is a number. */
  #product(command: Product): Step[] {
    const local = { ...command, matrix: this.block };
    const { x, y, alpha, smoothing, dot, dotWith = x, square } = command;
    if (!this.#boundary) return this.#overlapping(x, this.rows > 0 ? [local] : []);
    const { coupling, ghosts, gather, scatter, selection, operand, result, dot: farDot } = this.#boundary;
    const steps = this.#overlapping(x, [{ ...local, square: undefined }], ghosts);
    steps.push(times(coupling, ghosts, result, typeof smoothing === 'number' ? smoothing * (alpha as number) : alpha));
    if (typeof smoothing === 'object') {
      steps.push(times(gather, smoothing, operand), { kind: 'multiply', out: result, x: operand, y: result });
    }
    steps.push({ ...times(scatter, result, y), beta: 1, selection });
    // An inner product is linear in y, so the block's fused one needs only the boundary's share added.
    if (dot) {
      const far: Command = { kind: 'dot', x: operand, y: result, into: farDot };
      steps.push(times(gather, dotWith, operand), far, scalars(add(dot, dot, farDot)));
    }
    return square ? [...steps, { kind: 'dot', x: y, y, into: square }] : steps;
  }

  /** Boundary rows are done again, whole: rounding the block's share first would lose what the coupling cancels. */
  #residual(command: Residual): Step[] {
    const local = { ...command, matrix: this.block };
    const { x, b, scale, out, excess, errors } = command;
    if (!this.#boundary) return this.#overlapping(x, [local]);
    const { gather, scatter, selection, operand, result } = this.#boundary;
    const { rows, nearby, gatherNearby, marks, excess: ownExcess } = this.#whole as WholeRows;
    const inner = { ...local, errors: errors && { ...errors, except: marks } };
    const extras = { excess: excess && ownExcess, errors };
    return [
      ...this.#overlapping(x, [inner, times(gatherNearby, x, nearby), times(gather, b, operand)], nearby),
      { kind: 'residual', matrix: rows, x: nearby, b: operand, scale, out: result, ...extras },
      { ...times(scatter, result, out), selection },
      ...(excess ? [{ ...times(scatter, ownExcess, excess), selection }] : []),
    ];
  }

  /** Exchanges the halo of x while `work` runs, and puts the ghosts' values at the end of `into`. */
  #overlapping(x: Span, work: readonly Command[], into?: Span): Step[] {
    const [wire, packing, { backend }] = [this.#wire, this.#packing, this.store];
    const { outgoing, incoming } = this.#halo;
    if (!packing && !into) return [...work];
    const send: HostStep['run'] = async () => {
      if (packing) await backend.read(packing.packed.block, 0, outgoing.values);
      wire.exchange(outgoing.messages, incoming.messages);
    };
    const receive: HostStep['run'] = async () => {
      await wire.finish();
      if (into)
        backend.write(into.block, into.length * bytesOf(into.dtype) - incoming.values.byteLength, incoming.values);
    };
    return [
      ...(packing ? [times(packing.matrix, x, packing.packed)] : []),
      { kind: 'host', waits: false, run: send },
      ...work,
      { kind: 'host', waits: false, run: receive },
    ];
  }
}
