/**
 * A rank's rows on its device. A product sends the halo off, multiplies by the diagonal block while it travels, and
 * then adds the coupling to the boundary rows. Everything but the block's product costs in proportion to the halo.
 */

import type { Coefficient, Command, InverseDiagonal, Product, Residual, Selection } from '../device/commands.js';
import type { HostStep, Step } from '../device/recording.js';
import { add, scalars } from '../device/scalar-ops.js';
import type { Resident, Slot, Span } from '../device/storage.js';
import type { Workspace } from '../device/workspace.js';
import { bytesOf, type DType, partsOf, zeros } from '../matrix/dtype.js';
import type { Matrix } from '../matrix/types.js';
import type { WorkContext } from '../runtime/context.js';
import { gathering, scattering, wholeRows } from './boundary.js';
import type { Halo } from './halo.js';
import type { Parts } from './matrix.js';
import type { Wire } from './wire.js';

function times(matrix: Resident, x: Span, y: Span, alpha: Coefficient = 1): Product {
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
  /** The boundary rows whole, their x, and what gathers its local part, which `ghosts` would follow. */
  readonly rows: Resident;
  readonly nearby: Span;
  readonly gatherNearby: Resident;
  /** An operand and a result, in the boundary rows. */
  readonly operand: Span;
  readonly result: Span;
  readonly excess: Span;
  /** One in the boundary rows of all the rank's, and zero elsewhere. */
  readonly marks: Span;
  readonly dot: Slot;
}

async function placeBoundary(store: Workspace, parts: Parts): Promise<Boundary> {
  const { block, boundary, coupling } = parts;
  const { used, rows } = wholeRows(parts);
  const mask = store.block(boundary.byteLength);
  store.backend.write(mask, 0, boundary);
  const marks = zeros(block.dtype, block.rows);
  for (const row of boundary) marks[row * partsOf(block.dtype)] = 1;
  return {
    marks: store.vectorOf(marks),
    excess: store.vector(boundary.length),
    coupling: await place(store, coupling),
    ghosts: store.vector(coupling.cols),
    gather: await place(store, gathering(block.dtype, boundary, block.cols)),
    scatter: await place(store, scattering(block.dtype, boundary, block.rows), false),
    selection: { mask: { rows: mask, count: boundary.length } },
    rows: await place(store, rows, false),
    nearby: store.vector(rows.cols),
    gatherNearby: await place(store, gathering(block.dtype, used, block.cols, rows.cols)),
    operand: store.vector(boundary.length),
    result: store.vector(boundary.length),
    dot: store.slots('dot').dot,
  };
}

/** Commands name it as they would any matrix. A joint workspace replaces them with its steps, and no back end sees it. */
export class SplitResident implements Resident {
  readonly dtype: DType;
  readonly rows: number;
  readonly cols: number;
  readonly values: Span;
  readonly layout: string;
  readonly bytes: number;
  readonly workspaceBytes: number;
  readonly #block: Resident;
  readonly #store: Workspace;
  readonly #wire: Wire;
  readonly #halo: Halo;
  #packing: { readonly matrix: Resident; readonly packed: Span } | undefined;
  #boundary: Boundary | undefined;

  /** Takes `store` over, and only borrows `block`. */
  static async upload(wire: Wire, halo: Halo, parts: Parts, block: Resident, store: Workspace): Promise<SplitResident> {
    const split = new SplitResident(wire, halo, block, store);
    if (halo.wanted.length > 0) {
      const matrix = await place(store, gathering(block.dtype, halo.wanted, block.cols));
      split.#packing = { matrix, packed: store.vector(matrix.rows) };
    }
    if (parts.ghosts.length > 0) split.#boundary = await placeBoundary(store, parts);
    return split;
  }

  private constructor(wire: Wire, halo: Halo, block: Resident, store: Workspace) {
    this.dtype = block.dtype;
    this.rows = block.rows;
    this.cols = block.cols;
    this.values = block.values;
    this.layout = block.layout;
    this.bytes = block.bytes;
    this.workspaceBytes = block.workspaceBytes;
    this.#block = block;
    this.#store = store;
    this.#wire = wire;
    this.#halo = halo;
  }

  /** The diagonal block. */
  download(context?: WorkContext): Promise<Matrix> {
    return this.#block.download(context);
  }

  dispose(): void {
    this.#store.dispose();
  }

  /** The sums that they leave are this rank's parts. */
  stepsOf(command: Product | Residual | InverseDiagonal): Step[] {
    if (command.kind === 'inverseDiagonal') return [{ ...command, matrix: this.#block }];
    return command.kind === 'product' ? this.#product(command) : this.#residual(command);
  }

  /** Solvers' products have one column, and are neither transposed nor steps of relaxation. */
  #product(command: Product): Step[] {
    const local = { ...command, matrix: this.#block };
    const { x, y, alpha, dot, dotWith = x, square } = command;
    if (!this.#boundary) return this.#overlapping(x, [local]);
    const { coupling, ghosts, gather, scatter, selection, operand, result, dot: farDot } = this.#boundary;
    const steps = this.#overlapping(x, [{ ...local, square: undefined }], ghosts);
    steps.push(times(coupling, ghosts, result, alpha));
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
    const local = { ...command, matrix: this.#block };
    const { x, b, scale, out, excess, errors } = command;
    if (!this.#boundary) return this.#overlapping(x, [local]);
    const { rows, nearby, gatherNearby, gather, scatter, selection, operand, result, marks } = this.#boundary;
    const inner = { ...local, errors: errors && { ...errors, except: marks } };
    const extras = { excess: excess && this.#boundary.excess, errors };
    return [
      ...this.#overlapping(x, [inner, times(gatherNearby, x, nearby), times(gather, b, operand)], nearby),
      { kind: 'residual', matrix: rows, x: nearby, b: operand, scale, out: result, ...extras },
      { ...times(scatter, result, out), selection },
      ...(excess ? [{ ...times(scatter, this.#boundary.excess, excess), selection }] : []),
    ];
  }

  /** Exchanges the halo of x while `work` runs, and puts the ghosts' values at the end of `into`. */
  #overlapping(x: Span, work: readonly Command[], into?: Span): Step[] {
    const [wire, packing, { backend }] = [this.#wire, this.#packing, this.#store];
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
