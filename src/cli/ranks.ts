/** `solve --mpi`: each rank loads its own rows, and rank 0 prints the result. */

import { statSync } from 'node:fs';
import { type DistributedMatrix, openWorld, type World } from '../distributed/index.js';
import type { RankSolverOptions } from '../distributed/solver.js';
import type { ReadOptions, Vectors } from '../io/index.js';
import { checkPiecewise } from '../io/pieces.js';
import { cast } from '../io/rounding.js';
import { formatOf } from '../io/write.js';
import { type DType, isComplex, isSingle } from '../matrix/dtype.js';
import { SparsolveError } from '../matrix/errors.js';
import { rowSums } from '../matrix/rows.js';
import { choicesFor, isGenerated, split } from './files.js';
import { checkGenerated, commonType, meansGallery, watching } from './inputs.js';
import { progress } from './progress.js';
import type { Job, LinearSystem, SystemOptions } from './systems.js';
import { generateColumns } from './vectors.js';

/** Shares that start at multiples of this part no node, whether it has two unknowns or three. */
const WHOLE_NODES = 6;

/** Standard input or a pipe would reach one rank only. */
function checkShared(path: string | undefined): void {
  if (path === undefined) return;
  if (path === '-' || statSync(path, { throwIfNoEntry: false })?.isFIFO()) {
    throw new SparsolveError(
      'invalid-value',
      `with --mpi every rank reads the input, so it must be a file, not ${path}`,
    );
  }
}

function readingOf(argument: string, options: SystemOptions): ReadOptions {
  const { fallback: _, ...choices } = choicesFor(argument, options);
  return { ...choices, maxBytes: options.maxBytes, onProgress: watching(argument) };
}

function loadRows(world: World, argument: string, options: SystemOptions): ReturnType<World['readMatrix']> {
  const { dtype, seed, maxBytes, coordinates } = options;
  const blockSize = options.blockSize ?? (coordinates === undefined ? undefined : WHOLE_NODES);
  if (!meansGallery(argument))
    return world.readMatrix(split(argument).path, { ...readingOf(argument, options), dtype, blockSize });
  checkGenerated(argument, options);
  progress.announce(`generating ${argument}`);
  return world.gallery(argument, { dtype, maxBytes, blockSize, seed });
}

/** Only the whole of b may not vanish in single precision. A rank's own rows may. */
async function inType(world: World, name: string, b: Vectors, dtype: DType): Promise<Vectors> {
  const isKept = (value: number): boolean => Math.fround(value) !== 0;
  const survives = isSingle(dtype) && (await world.team.gather(b.values.some(isKept))).includes(true);
  return cast(name, survives ? { ...b, values: b.values.map((value) => (isKept(value) ? value : 0)) } : b, dtype);
}

function loadRhs(world: World, A: DistributedMatrix, options: SystemOptions): Promise<Vectors> {
  const { rhs } = options;
  if (rhs !== undefined && !isGenerated(rhs)) return world.readVector(split(rhs).path, A, readingOf(rhs, options));
  const shape = { dtype: A.dtype, rows: A.end - A.start, cols: 1 };
  return world.team.call('b', async () =>
    rhs === undefined
      ? { ...shape, values: rowSums(A.parts.block, A.parts) }
      : generateColumns(rhs, shape, options, 0, A.start),
  );
}

async function load(world: World, argument: string, options: SystemOptions): Promise<LinearSystem> {
  await world.team.call('the inputs', async () => {
    for (const path of [argument, options.rhs, options.coordinates]) checkShared(path);
    if (options.out !== undefined) checkPiecewise(formatOf(options.out, options.format).split('.')[0]);
  });
  const given = await loadRows(world, argument, options);
  const own = options.rhs === undefined ? given.rhs : undefined;
  const rhs = own ?? (await loadRhs(world, given, options));
  let A: DistributedMatrix = given;
  if (rhs.cols === 0) throw new SparsolveError('invalid-size', `--rhs ${options.rhs} holds no column`);
  const dtype = commonType(A, isComplex(rhs.dtype), options);
  if (dtype !== A.dtype) A = A.converted((part) => cast('A', part, dtype));
  return {
    dtype,
    rows: A.rows,
    cols: A.cols,
    nnz: A.nnz,
    firstRow: A.start,
    b: await world.team.call('b', () => inType(world, options.rhs ?? 'b', rhs, dtype)),
    rhsName: own && 'b',
    createSolver: (settings) => world.createSolver(A, settings as RankSolverOptions),
    write: (destination, x, how) => world.writeVector(destination, x, how),
  };
}

/** Initializes MPI, and silences all ranks but the first. */
export async function joinJob(): Promise<Job> {
  const world = await openWorld();
  const { team, rank, size } = world;
  progress.isMuted = rank > 0;
  return {
    ranks: size,
    once: <T>(work: () => Promise<T>) =>
      team.call('once', async () => (await team.gather(rank === 0 ? await work() : undefined))[0] as T),
    load: (argument, options) => load(world, argument, options),
  };
}
