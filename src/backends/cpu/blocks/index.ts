/** The block operations of the CPU: a module of their own, whose tasks work in the device's memory. */
import type { BlockOperations } from '../../../device/blocks.js';
import type { Backend } from '../../../device/contract.js';
import type { Span } from '../../../device/storage.js';
import { roundUp } from '../../../matrix/bytes.js';
import { arrayTypeOf, bytesOf, isComplex, isSingle, partsOf, type Values } from '../../../matrix/dtype.js';
import { rangesOf, type Steps } from '../../../matrix/steps.js';
import { Arena } from '../../../runtime/arena.js';
import type { WorkContext } from '../../../runtime/context.js';
import { takingTurns } from '../../../runtime/event-loop.js';
import { runTasks } from '../../../runtime/jobs.js';
import { hasRelaxedSimd, lazyModule, type WasmModule } from '../../../runtime/modules.js';
import { type DeviceMemory, PURPOSE } from '../memory.js';
import { GROUP, ROUND_CHUNKS } from './abi.js';
import { type PanelKernels, panelsOn } from './panels.js';

/** The exports of `kernels/index.ts`. */
interface Kernels extends PanelKernels {
  newBlockTask(combines: boolean, isSingle: boolean, isComplex: boolean, ...sizes: number[]): number;
}

/** The most vectors of Y in one pass over X. Their tiles stay in the L2 cache. */
const PASS_VECTORS = 64;
/** A group of tiles stays in the L1 cache. Half of this was a fifth slower, and more gained nothing. */
const TILE_BYTES = 4096;
/** The bytes of a chunk, times the vectors of X and those of Y: about 0.3 ms. */
const CHUNK_WORK = 2 ** 23;

const loadKernels = lazyModule<Kernels>(() =>
  hasRelaxedSimd() ? import('./binary-relaxed.js') : import('./binary.js'),
);

/** Calls `visit` with the place of each real number of a small matrix's columns, and its place as `abi.ts` stores it. */
function forEachPart(
  X: readonly Span[],
  from: number,
  to: number,
  visit: (plain: number, paired: number) => void,
): void {
  const [parts, padded] = [partsOf(X[0].dtype), roundUp(X.length, GROUP)];
  for (let half = 0; half < (to - from) * parts; half++) {
    const plain = (from + Math.floor(half / parts)) * X.length * parts + (half % parts);
    const paired = (half >> 1) * 2 * padded + (half & 1);
    for (let j = 0; j < X.length; j++) visit(plain + j * parts, paired + 2 * j);
  }
}

function pairedLength(X: readonly Span[], columns: number): number {
  return roundUp(columns * partsOf(X[0].dtype), 2) * roundUp(X.length, GROUP);
}

function* pass(
  arena: Arena,
  module: WasmModule<Kernels>,
  {
    X,
    Y,
    combines,
    small,
    threads,
  }: { X: readonly Span[]; Y: readonly Span[]; combines: boolean; small: number; threads?: number },
): Steps {
  const [{ dtype, length }, padded] = [X[0], roundUp(X.length, GROUP)];
  const addresses = arena.array(Uint32Array, padded + Y.length, X[0].block.address);
  addresses.view().set(X.map(({ block }) => block.address));
  addresses.view().set(
    Y.map(({ block }) => block.address),
    padded,
  );
  const chunkBytes = roundUp(CHUNK_WORK / padded / Math.max(4, Y.length * partsOf(dtype)), TILE_BYTES);
  const sizes = [padded, Y.length, small, length * bytesOf(dtype), chunkBytes, TILE_BYTES];
  const task = arena
    .kernels(module)
    .newBlockTask(combines, isSingle(dtype), isComplex(dtype), addresses.address, ...sizes);
  yield* runTasks(arena, module, task, { threads });
}

export async function blocksOn(backend: Backend, memory: DeviceMemory, context: WorkContext): Promise<BlockOperations> {
  const [module, lease, inTurns, { threads }] = [await loadKernels(), memory.lease, takingTurns(context), backend];

  function* inPasses(count: number, run: (arena: Arena, from: number, to: number) => Steps): Steps {
    for (const [from, to] of rangesOf(count, PASS_VECTORS)) {
      using arena = new Arena(PURPOSE, lease);
      yield* run(arena, from, to);
    }
  }

  return {
    panels: panelsOn(backend, lease, module, inTurns),
    async innerProducts(X, Y): Promise<Float64Array> {
      const products = new Float64Array(X.length * Y.length * partsOf(X[0].dtype));
      await backend.finish();
      await inTurns(
        inPasses(Y.length, function* (arena, from, to) {
          const length = pairedLength(X, to - from);
          const small = arena.reals(ROUND_CHUNKS * length, 0);
          yield* pass(arena, module, { X, Y: Y.slice(from, to), combines: false, small: small.address, threads });
          const sums = small.view();
          forEachPart(X, from, to, (plain, paired) => {
            for (let at = paired; at < sums.length; at += length) products[plain] += sums[at];
          });
        }),
      );
      return products;
    },
    async combine(Y, X, C): Promise<void> {
      await backend.finish();
      await inTurns(
        inPasses(Y.length, (arena, from, to) => {
          const small = arena.array<Values>(arrayTypeOf(X[0].dtype), pairedLength(X, to - from), 0);
          const coefficients = small.view();
          forEachPart(X, from, to, (plain, paired) => {
            coefficients[paired] = C[plain];
          });
          return pass(arena, module, { X, Y: Y.slice(from, to), combines: true, small: small.address, threads });
        }),
      );
    },
  };
}
