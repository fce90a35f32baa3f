/** Launches of kernels/panels.cu. */
import { PANEL_VECTORS, type PanelOperations, type PanelProduct, panelWidth } from '../../device/blocks.js';
import type { Span } from '../../device/storage.js';
import { isComplex } from '../../matrix/dtype.js';
import { Arguments } from './arguments.js';
import { LONG_ROW, THREADS, WARP } from './context.js';
import { CudaCsr } from './matrices/csr.js';
import type { Stream } from './stream.js';
import { packOf } from './vectors.js';

/** A warp takes each row if a thread would have more entries than this, or than this on average where rows are few. */
const WARP_ROWS = { longest: 512, mean: 16, few: 2 ** 14 };

/** The entries that a thread of `shortRows` loads at once. */
const SHORT_BATCH = 4;

function kernelFor(A: CudaCsr | undefined): 'shortRows' | 'longerRows' | 'warpRows' {
  if (!A) return 'shortRows';
  const mean = A.values.length / A.rows;
  if (A.longestRow > WARP_ROWS.longest || (A.rows <= WARP_ROWS.few && mean > WARP_ROWS.mean)) return 'warpRows';
  return mean <= SHORT_BATCH ? 'shortRows' : 'longerRows';
}

export function panelsOn(stream: Stream): PanelOperations {
  function transpose(name: 'gather' | 'scatter', panel: Span, vectors: readonly Span[]): void {
    const [{ dtype, length }, addresses] = [vectors[0], vectors.map(({ block }) => block.address)];
    const args = new Arguments().array(addresses, PANEL_VECTORS).pointers(panel);
    args.ints(vectors.length, panelWidth(dtype, vectors.length), length);
    const kernel = stream.context.kernel('panels', dtype, name);
    stream.launch({ kernel, blocks: Math.ceil(length / THREADS), args: args.bytes() });
  }

  function multiply({ rows, matrix, alpha, x, beta, from, weight, plus, y }: PanelProduct, count: number): void {
    const A = matrix as CudaCsr | undefined;
    const [name, packs] = [kernelFor(A), Math.ceil(count / packOf(y.dtype))];
    const kernel = stream.context.kernel('panels', y.dtype, name);
    const args = new Arguments().pointers(A?.arrays.rowPtr, A?.arrays.colIdx, A?.values, x, from, plus, y);
    args.weight(weight).doubles(alpha, beta).ints(rows, packs);
    const blocks = Math.ceil((rows * (name === 'warpRows' ? WARP : packs)) / THREADS);
    stream.launch({ kernel, blocks, args: args.bytes() });
  }

  return {
    canMultiply: (A) => A instanceof CudaCsr && !isComplex(A.dtype) && A.longestRow <= LONG_ROW,
    gather: async (panel, X) => transpose('gather', panel, X),
    scatter: async (Y, panel) => transpose('scatter', panel, Y),
    multiply: async (product, count) => multiply(product, count),
  };
}
