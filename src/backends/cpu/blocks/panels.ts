/** Calls of `kernels/panels.ts`. */
import { type PanelOperations, type PanelProduct, panelWidth } from '../../../device/blocks.js';
import type { Backend } from '../../../device/contract.js';
import type { Span } from '../../../device/storage.js';
import { bytesOf, isComplex, isSingle } from '../../../matrix/dtype.js';
import type { Steps } from '../../../matrix/steps.js';
import { Arena } from '../../../runtime/arena.js';
import { runTasks } from '../../../runtime/jobs.js';
import type { Lease } from '../../../runtime/leases.js';
import type { WasmModule } from '../../../runtime/modules.js';
import { Format } from '../abi.js';
import { PURPOSE } from '../memory.js';
import type { CpuMatrix } from '../resident.js';

export interface PanelKernels {
  newTransposition(gathers: boolean, isSingle: boolean, ...operands: number[]): number;
  newPanelProduct(isSingle: boolean, ...operands: number[]): number;
}

/** The rows plus entries of a chunk: about 0.1 ms. */
const CHUNK_ITEMS = 2 ** 15;

function addressOf(span: Span | undefined): number {
  return span?.block.address ?? 0;
}

function rowBytesOf({ dtype }: Span, count: number): number {
  return panelWidth(dtype, count) * bytesOf(dtype);
}

function operandsOf({ rows, matrix, alpha, x, beta, from, weight, plus, y }: PanelProduct, count: number): number[] {
  const { RowPtr = 0, ColIdx = 0 } = (matrix as CpuMatrix | undefined)?.operand(false, 1).description ?? {};
  const chunkRows = Math.ceil((CHUNK_ITEMS * rows) / (rows + (matrix?.values.length ?? 0)));
  const weights = typeof weight === 'number' ? [0, weight] : [addressOf(weight), 0];
  const spans = [matrix?.values, x, from, plus, y].map(addressOf);
  return [rows, chunkRows, rowBytesOf(y, count), RowPtr, ColIdx, ...spans, ...weights, alpha, beta];
}

export function panelsOn(
  backend: Backend,
  lease: Lease,
  module: WasmModule<PanelKernels>,
  inTurns: (steps: Steps) => Promise<void>,
): PanelOperations {
  function* stepsOf(taskIn: (arena: Arena) => number): Steps {
    using arena = new Arena(PURPOSE, lease);
    yield* runTasks(arena, module, taskIn(arena), { threads: backend.threads });
  }

  async function run(taskIn: (arena: Arena) => number): Promise<void> {
    await backend.finish();
    await inTurns(stepsOf(taskIn));
  }

  function transpose(gathers: boolean, panel: Span, vectors: readonly Span[]): Promise<void> {
    const sizes = [vectors[0].length, CHUNK_ITEMS / 4, rowBytesOf(panel, vectors.length), vectors.length];
    return run((arena) => {
      const addresses = arena.array(Uint32Array, vectors.length);
      addresses.view().set(vectors.map(addressOf));
      const operands = [...sizes, addresses.address, addressOf(panel)];
      return arena.kernels(module).newTransposition(gathers, isSingle(panel.dtype), ...operands);
    });
  }

  return {
    canMultiply: (A) => !isComplex(A.dtype) && (A as CpuMatrix).operand(false, 1).description.Format === Format.Csr,
    gather: (panel, X) => transpose(true, panel, X),
    scatter: (Y, panel) => transpose(false, panel, Y),
    multiply: (product, count) =>
      run((arena) => arena.kernels(module).newPanelProduct(isSingle(product.y.dtype), ...operandsOf(product, count))),
  };
}
