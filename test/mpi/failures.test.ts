import { spawnSync } from 'node:child_process';
import { cpSync, mkdtempSync, rmSync, symlinkSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { pathToFileURL } from 'node:url';
import { expect, onTestFinished, test } from 'vitest';
import { HEADERS } from '../../dist/distributed/library.js';
import { network } from '../solve/systems.js';
import { describeLibraries, jobForSuite, launch } from './jobs.js';

const ENTRY = new URL('../../dist/distributed/index.js', import.meta.url);
const script = (body: string) => [
  '--input-type=module',
  '-e',
  `import { openWorld } from '${ENTRY}'; const world = await openWorld(); ${body}`,
];

/** The entry point of a second installation. */
function copyOfPackage(): URL {
  const folder = mkdtempSync(join(tmpdir(), 'sparsolve-copy-'));
  onTestFinished(() => rmSync(folder, { recursive: true }));
  for (const name of ['dist', 'package.json'])
    cpSync(new URL(`../../${name}`, import.meta.url), join(folder, name), { recursive: true });
  symlinkSync(new URL('../../node_modules', import.meta.url), join(folder, 'node_modules'));
  return pathToFileURL(join(folder, 'dist/distributed/index.js'));
}

/** Each rank has a row, and rank 1 changes its own, its b or its options. */
async function withFault({ world }, { row, b = [1], options, common }) {
  const isFaulty = world.rank === 1;
  const own = { rows: 1, cols: 3, rowPtr: [0, 2], colIdx: [world.rank, (world.rank + 1) % 3], values: [4, 1] };
  const A = await world.csr({ ...own, ...(isFaulty && row) });
  return world.solve(A, isFaulty ? b : [1], { ...common, ...(isFaulty && options) });
}

const FAULTS = [
  [{ row: { colIdx: [1, 3] } }, 'invalid-value', /^rank 1: colIdx\[1\] is 3, outside the range 0 to 2/],
  [{ row: { cols: 2 ** 33, colIdx: [1, 2 ** 33] } }, 'invalid-value', /^rank 1: colIdx\[1\] is 8589934592, outside/],
  [{ row: { cols: 2 ** 33, colIdx: [1, 2 ** 32] } }, 'invalid-value', /^cols must be the same .* 8589934592 on rank 1/],
  [{ row: { rowPtr: [0, 1] } }, 'invalid-size', /^rank 1: colIdx has length 2/],
  [{ row: { rows: 2, rowPtr: [0, 2, 2] } }, 'invalid-size', /must be square, but the ranks hold 4 rows of 3 columns/],
  [{ row: { dtype: 'f32' } }, 'invalid-value', /^dtype must be the same on all ranks/],
  [{ row: { values: [Number.NaN, 1] } }, 'invalid-value', /^rank 1: A holds a value that is not finite/],
  [{ row: { values: [4, Infinity] } }, 'invalid-value', /^rank 1: A holds a value that is not finite/],
  [{ row: { values: [0, 1] }, common: { preconditioner: 'jacobi' } }, 'invalid-value', /^jacobi divides .* row 1 /],
  [{ b: [1, 2] }, 'invalid-size', /^rank 1: b has length 2/],
  [{ b: [Number.NaN] }, 'invalid-value', /^b holds a value that is not finite/],
  [{ common: { x0: [0] }, options: { x0: [Number.NaN] } }, 'invalid-value', /^x0 holds a value that is not finite/],
  [{ options: { x0: [0] } }, 'invalid-value', /^x0 must be the same on all ranks/],
  [{ options: { rtol: -1 } }, 'invalid-value', /^rank 1: rtol must be/],
  [{ options: { rtol: 0.1 } }, 'invalid-value', /^rtol must be the same on all ranks/],
  [{ options: { method: 'gmres' } }, 'invalid-value', /^method must be the same on all ranks/],
  [{ options: { backend: 'cpu' } }, 'invalid-value', /^backend must be the same on all ranks/],
  [{ common: { method: 'lsqr' } }, 'not-implemented', /^lsqr does not run/],
  [{ common: { method: 'gmres', preconditioner: 'schur' } }, 'not-implemented', /^schur does not run/],
  [{ common: { backend: 'webgpu' } }, 'not-implemented', /not on webgpu/],
];

/** A solve that would go on for long, and that rank 1 disturbs. */
async function disturbed({ world, rowsOf }, { A, how }) {
  const split = await world.csr(rowsOf(A, [0, 50, 100, 150]));
  const controller = new AbortController();
  let calls = 0;
  const strike = (when, action) => {
    if (how === when && world.rank === 1 && ++calls === 2) action();
  };
  const fail = () => {
    throw new RangeError('enough');
  };
  const apply = (r, z) => {
    strike('preconditioner', fail);
    z.set(r);
  };
  const onProgress = () => {
    strike('onProgress', fail);
    strike('signal', () => setImmediate(() => controller.abort(new RangeError('enough'))));
  };
  const preconditioner = { rows: 50, cols: 50, dtype: 'f64', apply };
  const options = { method: 'cg', preconditioner, onProgress, signal: controller.signal, rtol: 0, maxIterations: 1e6 };
  return world.solve(split, new Float64Array(50).fill(1), options);
}

describeLibraries('failures', (library) => {
  const job = jobForSuite(library, 3);

  test.each(FAULTS)('%j on one rank gives all the same error', async (fault, code, message) => {
    const errors = await job.errors(withFault, fault);
    expect(errors[0]).toEqual({ name: 'SparsolveError', code, message: expect.stringMatching(message) });
    expect(errors).toEqual(Array(3).fill(errors[0]));
  });

  test.each(['preconditioner', 'onProgress', 'signal'])("one rank's %s ends the solve on all", async (how) => {
    const A = network('f64', 150, { shift: 1e-3, contrast: 1e10, reach: [1] });
    const errors = await job.errors(disturbed, { A, how });
    expect(errors.map(({ name, message }) => `${name}: ${message}`)).toEqual(
      ['rank 1: enough', 'enough', 'rank 1: enough'].map((message) => `RangeError: ${message}`),
    );
  });

  test('ranks that make different calls are told so', async () => {
    const errors = await job.errors(async ({ world }) =>
      world.rank === 2 ? world.gather(1) : world.gallery('wheel:9'),
    );
    expect(errors.map(({ message }) => message)).toEqual(Array(3).fill(expect.stringMatching(/different calls/)));
  });

  test.each([
    ['solver', 'solve', {}, {}],
    [
      'solver',
      'solve',
      { preconditioner: { type: 'chebyshev', degree: 2 } },
      { preconditioner: { type: 'chebyshev', degree: 3 } },
    ],
    ['solver', 'solve', { method: 'cg' }, { method: 'gmres' }],
    ['solver', 'update', {}, {}],
    ['matrix', 'world.solve', {}, {}],
    ['matrix', 'createSolver', {}, {}],
    ['matrix', 'update with another', {}, {}],
  ])(
    'ranks that use different ones of two like a %s in %s (%j, %j) all reject, and go on',
    async (what, call, ...options) => {
      const task = async ({ world }, { call, options }) => {
        const own = { rows: 1, cols: 3, rowPtr: [0, 1], colIdx: [world.rank] };
        const matrices = [await world.csr({ ...own, values: [2] }), await world.csr({ ...own, values: [3] })];
        const solvers = [
          await world.createSolver(matrices[0], options[0]),
          await world.createSolver(matrices[1], options[1]),
        ];
        const k = world.rank % 2;
        const calls = {
          solve: () => solvers[k].solve([6]),
          update: () => solvers[k].update(matrices[0]),
          'world.solve': () => world.solve(matrices[k], [6]),
          createSolver: () => world.createSolver(matrices[k]),
          'update with another': () => solvers[0].update(matrices[k]),
        };
        const message = await calls[call]().catch((error) => error.message);
        const { x } = await solvers[1].solve([6]);
        for (const solver of solvers) solver.dispose();
        return [message, x[0]];
      };
      const outcome = [`all ranks must use the same ${what}, but rank 1 has another than rank 0`, expect.closeTo(2, 7)];
      expect(await job.run(task, { call, options })).toEqual(Array(3).fill(outcome));
    },
  );

  test('b and the options are read at the call', async () => {
    const task = async ({ world }) => {
      const A = await world.csr({ rows: 1, cols: 3, rowPtr: [0, 1], colIdx: [world.rank], values: [2] });
      const [solver, xs] = [await world.createSolver(A), []];
      for (const call of [(b, options) => solver.solve(b, options), (b, options) => world.solve(A, b, options)]) {
        const [b, options] = [[6], { maxIterations: 9 }];
        const pending = call(b, options);
        [b[0], options.maxIterations] = [0, 0];
        xs.push((await pending).x[0]);
      }
      solver.dispose();
      return xs;
    };
    expect(await job.run(task)).toEqual(Array(3).fill([3, 3]));
  });

  test('a call that overlaps another is refused', async () => {
    const task = async ({ world }) => {
      const [first, second] = await Promise.allSettled([world.gather(world.rank), world.gather(0)]);
      return [first.value, second.reason.message];
    };
    expect(await job.run(task)).toEqual(Array(3).fill([[0, 1, 2], expect.stringMatching(/before the last call/)]));
  });

  test('a solver refuses another pattern, goes on with the old one, and fails on all once one rank disposes it', async () => {
    const task = async ({ world }) => {
      const solver = await world.createSolver(await world.gallery('laplacian2d:3'));
      const message = (error) => error.message;
      const refusal = await solver.update(await world.gallery('grid2d:3')).catch(message);
      const { converged } = await solver.solve([1, 1, 1]);
      if (world.rank === 2) solver.dispose();
      return [refusal, converged, await solver.solve([1, 1, 1]).catch(message)];
    };
    const expected = [expect.stringMatching(/another pattern/), true, 'rank 2: the solver has been disposed'];
    expect(await job.run(task)).toEqual(Array(3).fill(expected));
  });

  test('a rank that waits keeps its event loop alive', async () => {
    const task = async ({ world }) => {
      let ticked = false;
      setTimeout(() => (ticked = true), 1);
      if (world.rank === 0) await new Promise((resolve) => setTimeout(resolve, 300));
      await world.gather(0);
      return ticked;
    };
    expect(await job.run(task)).toEqual([true, true, true]);
  });

  const SOLVE = `const A = await world.gallery('laplacian2d:64');
    await world.solve(A, new Float64Array(A.end - A.start).fill(1), { onProgress });`;

  test.each([
    ['throws', `if (world.rank === 1) throw new Error('a bug of mine'); setInterval(() => {}, 1000);`, /a bug of mine/],
    ['returns early', `if (world.rank === 0) await world.gather(0);`, /rank 1 has exited, but all ranks must/],
    [
      'exits in a solve',
      `const onProgress = () => world.rank === 1 && process.exit(0); ${SOLVE}`,
      /in the middle of a call/,
    ],
    [
      'is killed',
      `const onProgress = () => world.rank === 1 && process.kill(process.pid, 'SIGKILL'); ${SOLVE}`,
      /Killed/,
    ],
  ])('a rank that %s ends the job', async (_how, body, message) => {
    const { code, stdout, stderr } = await launch(library, 2, script(body));
    expect(code).toBeGreaterThan(0);
    expect(stdout + stderr).toMatch(message);
  });

  test('the other library is refused, since its ranks could not find each other', async () => {
    const env = { SPARSOLVE_MPI_LIBRARY: library === 'MPICH' ? 'libmpi.so.40' : 'libmpich.so.12' };
    const { code, stdout, stderr } = await launch(library, 2, script('console.log("joined")'), { env });
    expect(code).toBeGreaterThan(0);
    expect(stdout).not.toContain('joined');
    expect(stderr).toMatch(/SPARSOLVE_MPI_LIBRARY/);
  });

  test('a worker thread and a second copy of the package are refused, and the job goes on', async () => {
    const attempt = `import('${copyOfPackage()}').then((copy) => copy.openWorld()).catch((error) => error.message)`;
    const inWorker = `${attempt}.then((message) => require('node:worker_threads').parentPort.postMessage(message))`;
    const body = `const { Worker } = await import('node:worker_threads');
      const worker = new Worker(${JSON.stringify(inWorker)}, { eval: true, execArgv: [] });
      console.log(await new Promise((resolve) => worker.on('message', resolve)), await ${attempt});
      console.log(JSON.stringify(await world.gather(7)));`;
    const { code, stdout, stderr } = await launch(library, 1, script(body));
    expect(code, stderr).toBe(0);
    expect(stdout).toMatch(/not in a worker MPI has been initialized by other code.*\n\[7\]/);
  });

  test('the constants are those of its header', () => {
    const checks = Object.entries(HEADERS[library]).map(([key, value]) => {
      if (key === 'HANDLE_BYTES')
        return ['Comm', 'Info', 'Datatype', 'Op', 'Request'].map((type) => `sizeof(MPI_${type}) == ${value}`);
      return `(intptr_t)MPI_${key} == (intptr_t)${typeof value === 'string' ? '&' : ''}${value}`;
    });
    const folder = mkdtempSync(join(tmpdir(), 'sparsolve-mpi-'));
    const body = checks.flat().map((check) => `assert(${check});`);
    writeFileSync(
      join(folder, 'check.c'),
      `#include <assert.h>\n#include <stdint.h>\n#include <mpi.h>\nint main(void) { ${body.join('\n')} }`,
    );
    const line = `$(command -v mpicc.${library === 'MPICH' ? 'mpich' : 'openmpi'} || echo mpicc) check.c -o check && ./check`;
    const { status, stderr } = spawnSync(line, { shell: true, cwd: folder, encoding: 'utf8' });
    rmSync(folder, { recursive: true });
    expect(status, stderr).toBe(0);
  });
});

test('without a library, the error says what to install', () => {
  const env = { ...process.env, SPARSOLVE_MPI_LIBRARY: join(tmpdir(), 'no-such-libmpi.so') };
  const { status, stderr } = spawnSync(process.execPath, script(''), { env, encoding: 'utf8' });
  expect(status).toBe(1);
  expect(stderr).toMatch(/no MPI library could be loaded; install Open MPI .*libopenmpi-dev.* or MPICH .*libmpich-dev/);
});
