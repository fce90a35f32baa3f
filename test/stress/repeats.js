// node repeats.js BACKEND RUNS [NAME]: repeats every kind of work, and prints by how much each run of it adds to what
// the process holds. It needs the flags of `STEADY_HEAP` in memory.test.ts.
import { getEventListeners } from 'node:events';
import { existsSync, readdirSync } from 'node:fs';
import { setImmediate as nextTurn } from 'node:timers/promises';
import { fileURLToPath } from 'node:url';
import * as library from '../../dist/index.js';
import { readMatrix, readVector } from '../../dist/io/index.js';
import { Arena } from '../../dist/runtime/arena.js';
import { CALLS, prepare } from './calls.js';

const [backend, runs, only = ''] = [process.argv[2], Number(process.argv[3]), process.argv[4]];
const A = library.gallery('diffusion2d:11');
const b = new Float64Array(A.rows).fill(1);
/** One signal serves every call, as that of a server might. */
const watchers = { signal: new AbortController().signal, onProgress: () => {} };
const { connection } = await library.createSolver(A, { backend, method: 'cg', preconditioner: 'none' });

/** Each sets up, and returns its run. */
const WORK = {};
for (const [name, call] of Object.entries(CALLS)) {
  WORK[name] = async () => (await prepare(call, backend)).run.bind(undefined, watchers);
}
for (const choice of [...['jacobi', 'amg', 'ic0', 'lu'].map((type) => ({ preconditioner: type })), { method: 'direct' }]) {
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
  WORK.readers = () => async () => {
    for (const file of FILES.split(' ')) await readMatrix(pathOf(file), watchers);
    await readVector(new Blob(['load;lift\n1,5;2\n2,5;3\n']), { ...watchers, as: 'table', columns: ['load'] });
    await readMatrix(pathOf('petsc-cut-short.bin'), watchers).catch(() => {});
  };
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

const growth = {};
for (const [name, setUp] of Object.entries(WORK).filter(([name]) => name.includes(only))) {
  const run = await setUp();
  const samples = [];
  while (samples.length < 3) {
    for (let k = 0; k < runs; k++) await run();
    samples.push(await held());
  }
  // A leak shows in both spans, and a cache that fills in one.
  const least = (key) => Math.min(samples[1][key] - samples[0][key], samples[2][key] - samples[1][key]);
  growth[name] = Object.fromEntries(Object.keys(samples[0]).map((key) => [key, Math.max(0, least(key)) / runs]));
}
console.log(JSON.stringify(growth));
