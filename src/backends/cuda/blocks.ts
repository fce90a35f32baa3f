/** Launches of kernels/blocks.cu. */
import type { BlockOperations } from '../../device/blocks.js';
import type { Span } from '../../device/storage.js';
import { roundUp } from '../../matrix/bytes.js';
import { isComplex, partsOf, zeros } from '../../matrix/dtype.js';
import { Arguments } from './arguments.js';
import { THREADS, WARP } from './context.js';
import { Allocations } from './matrices/base.js';
import { panelsOn } from './panels.js';
import type { Stream } from './stream.js';

/** As in blocks.cu. */
const SHAPES = { real: { down: 8, across: 4, sums: 16 }, complex: { down: 4, across: 4, sums: 8 } };

/** A lane sums at least this many rows, which repays the exchange at the end. */
const LEAST_ROWS = 16;

export function blocksOn(stream: Stream): BlockOperations {
  function describe(scratch: Allocations, X: readonly Span[], Y: readonly Span[]): Arguments {
    const vectors = scratch.write(BigUint64Array.from([...X, ...Y], ({ block }) => BigInt(block.address)));
    return new Arguments().pointers(vectors).ints(X.length, Y.length, X[0].length);
  }

  return {
    async innerProducts(X, Y): Promise<Float64Array> {
      const [{ dtype, length }, entries] = [X[0], X.length * Y.length];
      const { down, across } = SHAPES[isComplex(dtype) ? 'complex' : 'real'];
      const [kernel, adding] = ['innerProducts', 'addShares'].map((name) =>
        stream.context.kernel('blocks', dtype, name),
      );
      const groups = Math.ceil((Math.ceil(X.length / down) * Math.ceil(Y.length / across) * WARP) / THREADS);
      const shares = Math.max(1, Math.floor(Math.min(kernel.residentBlocks / groups, length / WARP / LEAST_ROWS)));
      const products = new Float64Array(entries * partsOf(dtype));
      using scratch = new Allocations(stream);
      const [partials, sums] = [shares, 1].map((count) => scratch.allocate(count * products.byteLength));
      const args = describe(scratch, X, Y).ints(shares).pointers(partials).bytes();
      stream.launch({ kernel, blocks: groups * shares, args });
      const addition = new Arguments().pointers(partials).ints(shares, entries).pointers(sums).bytes();
      stream.launch({ kernel: adding, blocks: Math.ceil(entries / THREADS), args: addition });
      await stream.read(sums.address, products);
      return products;
    },
    async combine(Y, X, C): Promise<void> {
      const { dtype, length } = X[0];
      const [{ sums }, parts] = [SHAPES[isComplex(dtype) ? 'complex' : 'real'], partsOf(dtype)];
      const arranged = zeros(dtype, X.length * roundUp(Y.length, sums));
      for (let k = 0, from = 0; k < Y.length; k++) {
        for (let j = 0; j < X.length; j++) {
          const to = ((k - (k % sums)) * X.length + j * sums + (k % sums)) * parts;
          for (let part = 0; part < parts; part++) arranged[to + part] = C[from++];
        }
      }
      using scratch = new Allocations(stream);
      const [kernel, coefficients] = [stream.context.kernel('blocks', dtype, 'combine'), scratch.write(arranged)];
      const blocks = Math.ceil(Y.length / sums) * Math.ceil(length / 2 / THREADS);
      stream.launch({ kernel, blocks, args: describe(scratch, X, Y).pointers(coefficients).bytes() });
    },
    random(x, seed, first): void {
      const [kernel, parts] = [stream.context.kernel('blocks', x.dtype, 'randomParts'), partsOf(x.dtype)];
      const args = new Arguments().pointers(x).ints(parts * x.length, parts * first, seed);
      stream.launch({ kernel, blocks: Math.ceil((parts * x.length) / THREADS), args: args.bytes() });
    },
    panels: panelsOn(stream),
  };
}
