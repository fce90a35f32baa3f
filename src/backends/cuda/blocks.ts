/** Launches of kernels/blocks.cu and block-tiles.cu. */
import type { BlockOperations } from '../../device/blocks.js';
import type { Span } from '../../device/storage.js';
import { roundUp } from '../../matrix/bytes.js';
import { type DType, isComplex, partsOf, zeros } from '../../matrix/dtype.js';
import { Arguments } from './arguments.js';
import { type Context, THREADS, WARP } from './context.js';
import { Allocations } from './matrices/base.js';
import { panelsOn } from './panels.js';
import type { Stream } from './stream.js';

/** How a module's kernels share out the work. */
interface Shape {
  readonly family: string;
  /** The inner products of a part, and the parts of a block. */
  readonly down: number;
  readonly across: number;
  readonly parts: number;
  /** A block of `combine` sums so many vectors and rows. It takes the vectors of X in whole groups. */
  readonly sums: number;
  readonly rows: number;
  readonly group: number;
}

function shapeFor({ attributes: { major } }: Context, dtype: DType): Shape {
  if (dtype === 'f64' && major >= 8) {
    const family = major === 8 ? 'block-tiles-sm80' : 'block-tiles-sm90';
    return { family, down: 48, across: 24, parts: 1, sums: 32, rows: THREADS / 2, group: 4 };
  }
  const [down, sums] = isComplex(dtype) ? [4, 8] : [8, 16];
  return { family: 'blocks', down, across: 4, parts: THREADS / WARP, sums, rows: 2 * THREADS, group: 1 };
}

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
      const { family, down, across, parts } = shapeFor(stream.context, dtype);
      const kernel = stream.context.kernel(family, dtype, 'innerProducts');
      const adding = stream.context.kernel('blocks', dtype, 'addShares');
      const groups = Math.ceil((Math.ceil(X.length / down) * Math.ceil(Y.length / across)) / parts);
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
      const [{ family, sums, rows, group }, parts] = [shapeFor(stream.context, dtype), partsOf(dtype)];
      const padded = roundUp(X.length, group);
      const arranged = zeros(dtype, padded * roundUp(Y.length, sums));
      for (let k = 0, from = 0; k < Y.length; k++) {
        for (let j = 0; j < X.length; j++) {
          const to = ((k - (k % sums)) * padded + j * sums + (k % sums)) * parts;
          for (let part = 0; part < parts; part++) arranged[to + part] = C[from++];
        }
      }
      using scratch = new Allocations(stream);
      const [kernel, coefficients] = [stream.context.kernel(family, dtype, 'combine'), scratch.write(arranged)];
      const blocks = Math.ceil(Y.length / sums) * Math.ceil(length / rows);
      stream.launch({ kernel, blocks, args: describe(scratch, X, Y).pointers(coefficients).bytes() });
    },
    random(x, seed, first): void {
      const [kernel, parts] = [stream.context.kernel('blocks', x.dtype, 'randomParts'), partsOf(x.dtype)];
      const args = new Arguments().pointers(x).ints(parts * x.length, parts * first, seed);
      stream.launch({ kernel, blocks: Math.ceil((parts * x.length) / THREADS), args: args.bytes() });
    },
    copyInBackground: (to, from) => stream.context.driver.copyInBackground(to, from, to.length),
    panels: panelsOn(stream),
  };
}
