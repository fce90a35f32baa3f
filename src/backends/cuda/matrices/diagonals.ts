/** The layout of kernels/diagonals.cu, for stencils. */
import type { Block } from '../../../device/storage.js';
import { bytesOf } from '../../../matrix/dtype.js';
import { Arguments } from '../arguments.js';
import { THREADS } from '../context.js';
import { persistentGrid } from '../plan.js';
import { packOf } from '../vectors.js';
import { writeFusedProduct } from './base.js';
import { csrArguments, type Layout, launchSurvey, MAX_DIAGONALS, type Source, type Survey } from './survey.js';

/** Entries must take this share of the diagonals' places, or the kernel spends most of its steps on absent ones. */
const LEAST_FILL = 0.5;

/** The numbers of diagonals that have a kernel of their own, with masks of one byte. */
const UNROLLED = [5, 7];

type Diagonals = NonNullable<Survey['diagonals']>;

function withDiagonals(source: Source, diagonals: Diagonals): Arguments {
  const offsets = diagonals.map(({ offset }) => offset);
  return csrArguments(source).ints(offsets.length).array(offsets, MAX_DIAGONALS);
}

/** Fills the masks, and finds which diagonals are constant and which repeat the one opposite. */
function classify(
  source: Source,
  diagonals: Diagonals,
  masks: Block,
  maskBytes: number,
): { samples: Uint8Array; varies: boolean[]; mirrors: boolean[] } {
  const { allocations } = source;
  const sampleBytes = MAX_DIAGONALS * bytesOf(source.values.dtype);
  const facts = allocations.zeroed(sampleBytes + 8);
  const entries = diagonals.map(({ entry }) => entry);
  const args = withDiagonals(source, diagonals).array(entries, MAX_DIAGONALS).pointers(facts, masks).ints(maskBytes);
  launchSurvey(source, 'classifyDiagonals', args);
  const bytes = allocations.stream.readNow(facts.address, new Uint8Array(sampleBytes + 8));
  allocations.release(facts);
  const [varying, unmirrored] = new Uint32Array(bytes.buffer, sampleBytes);
  const varies = diagonals.map((_, d) => ((varying >>> d) & 1) === 1);
  const samples = bytes.subarray(0, sampleBytes);
  return { samples, varies, mirrors: diagonals.map((_, d) => ((unmirrored >>> d) & 1) === 0) };
}

/** `budget` is the most bytes that the layout may take. */
export function diagonalsLayout(source: Source, { diagonals, reach }: Survey, budget: number): Layout | undefined {
  const { allocations, rows } = source;
  const { dtype, length: entries } = source.values;
  if (!diagonals || entries === 0 || entries < LEAST_FILL * diagonals.length * rows) return undefined;
  const width = UNROLLED.find((count) => diagonals.length <= count) ?? MAX_DIAGONALS;
  const maskBytes = width === MAX_DIAGONALS ? 4 : 1;
  const masks = allocations.allocate(rows * maskBytes);
  const { samples, varies, mirrors } = classify(source, diagonals, masks, maskBytes);

  // A diagonal of a symmetric matrix is the one opposite, shifted. Reading it from there mostly hits the cache.
  const opposite = diagonals.map(({ offset }) => diagonals.findIndex((other) => other.offset === -offset));
  const isStored = varies.map((isVarying, d) => isVarying && !(mirrors[d] && varies[opposite[d]]));
  const diagonalBytes = rows * bytesOf(dtype);
  if (isStored.filter(Boolean).length * diagonalBytes + masks.bytes > budget) {
    allocations.release(masks);
    return undefined;
  }
  const stored = isStored.map((stores) => (stores ? allocations.allocate(diagonalBytes).address : 0));
  const isVarying = varies.includes(true);
  if (isVarying) launchSurvey(source, 'buildDiagonals', withDiagonals(source, diagonals).array(stored, MAX_DIAGONALS));

  const offsets = diagonals.map(({ offset }) => offset);
  const values = stored.map((own, d) => (own || !varies[d] ? own : stored[opposite[d]] + offsets[d] * bytesOf(dtype)));
  const fixed = new Arguments().raw(samples).array(values, MAX_DIAGONALS).array(offsets, MAX_DIAGONALS);
  const inner = [-Math.min(0, ...offsets), Math.min(rows, source.cols - Math.max(0, ...offsets))];
  const prefix = fixed
    .ints(offsets.length, ...inner)
    .pointers(masks)
    .bytes();
  const tileRows = THREADS * (isVarying ? Math.ceil(packOf(dtype) / 2) : packOf(dtype));
  const name = `${isVarying ? 'varying' : 'constant'}${width}`;
  return {
    name: isVarying ? 'diagonals' : 'constant-diagonals',
    kernels: ['diagonals', name],
    forCg: maskBytes === 1 ? { kernel: name, args: prefix, reach } : undefined,
    planProduct(plan, command): void {
      const kernel = plan.kernel('diagonals', dtype, name);
      const args = writeFusedProduct(new Arguments().raw(prefix), plan, command);
      plan.add(kernel, persistentGrid(kernel, rows / tileRows), args);
    },
  };
}
