import { spawnSync } from 'node:child_process';
import { fileURLToPath } from 'node:url';
import { expect, test } from 'vitest';
import * as sparsolve from '../../dist/index.js';
import { describeAll, realOn } from '../solve/precision.js';
import { essence, expectSolved } from '../solve/systems.js';
import { describeOnly, describeStandIn } from '../support/backends.js';
import { expectError } from '../support/errors.js';
import { randomVector } from '../support/random.js';

const { gallery, multiply, openDevice, solve } = sparsolve;
const A = gallery('laplacian2d:2');

/** Runs the body of an async function in a new process, where `s` is the package. It must end by itself. */
function inNewProcess(body: string, variables: Record<string, string> = {}): unknown {
  const entry = JSON.stringify(new URL('../../dist/index.js', import.meta.url));
  const script = `import(${entry}).then(async (s) => { ${body} }).then((value) => console.log(JSON.stringify(value)))`;
  const options = { encoding: 'utf8', env: { ...process.env, ...variables }, timeout: 60_000 } as const;
  const { status, stdout, stderr } = spawnSync(process.execPath, ['-e', script], options);
  expect(status, stderr).toBe(0);
  return JSON.parse(stdout);
}

test('without a driver, cuda by name fails and auto takes the CPU', () => {
  const body = `const A = s.gallery('laplacian2d:2'), code = (error) => error.code;
    return [await s.openDevice('cuda').catch(code), await s.solve(A, [1, 1, 1, 1], { backend: 'cuda' }).catch(code),
      (await s.openDevice('auto')).backend];`;
  const absent = fileURLToPath(new URL('no-such-driver.so', import.meta.url));
  expect(inNewProcess(body, { SPARSOLVE_CUDA_LIBRARY: absent })).toEqual(['unavailable', 'unavailable', 'cpu']);
});

test('auto keeps a small solve on the CPU, and says so', async () => {
  expect((await solve(A, [1, 1, 1, 1])).backend).toBe('cpu');
});

test.each([
  ['backend', 'opencl', 'invalid-value'],
  ['signal', 'stop', 'invalid-value'],
  ['threads', 0, 'invalid-size'],
  ['method', 'newton', 'invalid-value'],
  ['preconditioner', 'magic', 'invalid-value'],
  ['rtol', -1, 'invalid-value'],
  ['atol', Number.NaN, 'invalid-value'],
  ['maxIterations', 2.5, 'invalid-size'],
  ['onProgress', 'yes', 'invalid-value'],
  ['x0', [1], 'invalid-size'],
] as const)('solve refuses %s = %j as %s', (name, value, code) =>
  expectError(() => solve(A, [1, 1, 1, 1], { [name]: value }), code, new RegExp(name.replace('backend', 'back ?end'))),
);

test('solve refuses a missing A, and a b that is missing or of the other precision', async () => {
  await expectError(() => solve(undefined as never, [1]), 'missing-argument', /^A /);
  await expectError(() => solve(A, undefined as never), 'missing-argument', /^b /);
  await expectError(() => solve(A, new Float32Array(4)), 'invalid-value', /^b is a Float32Array/);
});

test.each([null, 'cpu', 1])('%j in place of an object of options is refused', async (given) => {
  const [options, b] = [given as never, [1, 1, 1, 1]];
  using device = await openDevice('cpu');
  using solver = await sparsolve.createSolver(A);
  const [a, x, y] = [await device.matrix(A), device.vector(4), device.vector(4)];
  const calls = [
    () => solve(A, b, options),
    () => sparsolve.createSolver(A, options),
    () => solver.solve(b, options),
    () => solver.solveMany([b], options),
    () => multiply(A, b, options),
    () => openDevice('cpu', options),
    () => a.apply(x, y, options),
    () => sparsolve.add(A, A, options),
    () => sparsolve.transpose(A, options),
  ];
  for (const call of calls) await expectError(call, 'invalid-value', /^options must be an object/);
});

test('null in place of a description is a missing argument', async () => {
  const { csr, csc, fromTriplets, bsr, dense, relax } = sparsolve;
  using device = await openDevice('cpu');
  for (const call of [
    csr,
    csc,
    fromTriplets,
    bsr,
    dense,
    relax,
    device.relax.bind(device),
    device.operator.bind(device),
  ]) {
    await expectError(() => call(null as never), 'missing-argument', /missing/);
  }
  await expectError(() => multiply(A, null as never), 'missing-argument', /^x /);
});

describeAll('a process', (backend) => {
  test('ends by itself after a solve, though nothing was disposed', () => {
    const body = `const device = await s.openDevice('${backend}', { threads: 2 }), A = s.gallery('laplacian2d:150', { dtype: '${realOn(backend)}' });
      return (await s.solve(await device.matrix(A), Array(A.rows).fill(1), { method: 'cg', preconditioner: 'jacobi', maxIterations: 20 })).iterations;`;
    expect(inNewProcess(body)).toBe(20);
  });
});

describeOnly('cpu', 'the number of threads', () => {
  test.each(['diffusion2d:150', 'mesh2d:150'])(
    'does not change the bits of a solve or a product with %s',
    async (name) => {
      const matrix = gallery(name);
      const b = randomVector('f64', matrix.rows, 1);
      const run = async (threads: number) => {
        const result = await solve(matrix, b, { backend: 'cpu', threads, rtol: 1e-3 });
        expectSolved(matrix, b, result, { rtol: 1e-3 });
        return [essence(result), await multiply(matrix, b, { backend: 'cpu', threads })];
      };
      const expected = await run(1);
      for (const threads of [2, 3]) expect(await run(threads)).toEqual(expected);
    },
  );
});

describeOnly('cuda', 'with a GPU', () => {
  test('auto opens it', async () => {
    using device = await openDevice('auto');
    expect(device.backend).toBe('cuda');
  });

  test('an index that no GPU has is unavailable', async () => {
    await expectError(() => openDevice('cuda', { index: 99 }), 'unavailable', /99/);
  });

  test('data on it is not solved on a CPU that was asked for by name', async () => {
    using device = await openDevice('cuda');
    const a = await device.matrix(A);
    await expectError(() => solve(a, [1, 1, 1, 1], { backend: 'cpu' }), 'invalid-value', /backend/);
  });
});

describeStandIn('a GPU that runs out of memory', () => {
  test('says so, and goes on working', () => {
    const body = `const device = await s.openDevice('cuda'), code = (error) => error.code;
      const { used } = device.memory();
      const vector = await (async () => device.vector(2e7))().catch(code);
      const matrix = await device.matrix(s.gallery('diffusion2d:1100')).catch(code);
      return [vector, matrix, device.memory().used - used, [...(await device.vector([1, 2]).read())]];`;
    const outcome = inNewProcess(body, { SPARSOLVE_STAND_IN_MEMORY: String(48 << 20) });
    expect(outcome).toEqual(['out-of-memory', 'out-of-memory', 0, [1, 2]]);
  });
});
