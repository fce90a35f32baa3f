// node repeats.js BACKEND [NAME]: repeats every kind of work, or those with NAME in theirs, and prints what each run adds
// to what the process holds. It needs the flags of `STEADY_HEAP` in memory.test.ts.
import { getEventListeners } from 'node:events';
import { existsSync, readdirSync } from 'node:fs';
import { setImmediate as nextTurn } from 'node:timers/promises';
import { fileURLToPath } from 'node:url';
import * as library from '../../dist/index.js';
import { readMatrix, readVector } from '../../dist/io/index.js';
import { Arena } from '../../dist/runtime/arena.js';
import { callsOn, prepare } from './calls.js';

/** Runs are measured in spans. A leak shows in every span, and a cache only until it is full. */
const [RUNS, MOST_SPANS] = [8, 24];
/** The bytes of heap for each run at which a span ends the search. */
const SETTLED_BYTES = 100;

const [backend, only = ''] = process.argv.slice(2);
const A = library.gallery('diffusion2d:11');
const b = new Float64Array(A.rows).fill(1);
/** One signal serves every call, as that of a server might. */
const watchers = { signal: new AbortController().signal, onProgress: () => {} };
const { connection } = await library.createSolver(A, { backend, method: 'cg', preconditioner: 'none' });

/** Each sets up, and returns its run. */
const WORK = {};
for (const [name, call] of Object.entries(callsOn(backend))) {
  WORK[name] = async () => (await prepare(call, backend)).run.bind(undefined, watchers);
}
for (const choice of [
  ...['jacobi', 'amg', 'ic0', 'lu'].map((type) => ({ preconditioner: type })),
  ...(backend === 'webgpu' ? [] : [{ method: 'direct' }]),
]) {
  const name = Object.values(choice)[0];
  WORK[`update with ${name}`] = async () => {
    const solver = await library.createSolver(A, { ...choice, backend });
    return () => solver.update(A, watchers);
  };
  if (backend !== 'cpu') continue;
  WORK[`a frame with ${name}`] = async () => {
    const solver = await library.createSolver(A, { ...choice, backend, maxIterations: 2 });
    return () => [solver.updateSync(A), library.multiplySync(A, solver.solveSync(b).x)];
  };
}
if (backend === 'cpu') {
  WORK['host algebra'] = () => {
    const { assembler, fromBlocks, identity, matmul, scale, submatrix, toCsr } = library;
    const { assemble } = assembler({ rows: 2, cols: 2, rowIdx: [0, 1, 0], colIdx: [0, 1, 0] });
    return () => {
      const blocks = fromBlocks([[scale(assemble([1, 2, 3]), 2), identity(2)]]);
      return toCsr(matmul(submatrix(blocks, [1, 0], [0, 3]), blocks), { dtype: 'c128' });
    };
  };
  const pathOf = (file) => fileURLToPath(new URL(`../fixtures/exports/${file}`, import.meta.url));
  const FILES = 'abaqus_STIF1.mtx amgx-rhs.mtx hypre-three.00000 petsc-system.bin petsc-matrix.m system-v7.mat';
  for (const file of FILES.split(' ')) WORK[`reading ${file}`] = () => () => readMatrix(pathOf(file), watchers);
  WORK['reading a damaged file'] = () => () => readMatrix(pathOf('petsc-cut-short.bin'), watchers).catch(() => {});
  WORK['reading a table'] = () => () => readVector(new Blob(['a;b\n1,5;2\n2,5;3\n']), { ...watchers, columns: ['a'] });
}

const countIn = (folder) => (existsSync(folder) ? readdirSync(folder).length : 0);

async function held() {
  await nextTurn();
  // The heap counts the rest of a page as used, until the collection after the one that has swept it.
  const sizes = [0, 1].map(() => {
    globalThis.gc();
    const { heapUsed, arrayBuffers } = process.memoryUsage();
    return heapUsed + arrayBuffers;
  });
  const arena = new Arena('a test', 0);
  const { heap } = arena.state.lease.memory;
  arena.dispose();
  return {
    heap: Math.min(...sizes),
    kernels: heap.usedBytes() + heap.reservedBytes(),
    device: connection.backend.memory().used + connection.backend.memory().reserved,
    listeners: [watchers.signal, connection.closed].flatMap((signal) => getEventListeners(signal, 'abort')).length,
    threads: countIn('/proc/self/task'),
    files: countIn('/proc/self/fd'),
  };
}

async function heldAfterSpan(run) {
  for (let k = 0; k < RUNS; k++) await run();
  return held();
}

/** The least growth of each kind in any span. */
async function growthOf(run) {
  const least = {};
  let before = await heldAfterSpan(run);
  for (let span = 0; span < MOST_SPANS; span++) {
    const after = await heldAfterSpan(run);
    for (const key in after)
      least[key] = Math.min(least[key] ?? Infinity, Math.max(0, after[key] - before[key]) / RUNS);
    if (Object.entries(least).every(([key, grown]) => grown <= (key === 'heap' ? SETTLED_BYTES : 0))) break;
    before = after;
  }
  return least;
}

const growth = {};
for (const [name, setUp] of Object.entries(WORK)) if (name.includes(only)) growth[name] = await growthOf(await setUp());
console.log(JSON.stringify(growth));
