// node exit.js BACKEND: ends with nothing disposed, after every way in which a solve can end. Prints how each did.
import { createSolver, openDevice, solve } from '../../dist/index.js';
import { kindsOn, systemOn } from './jobs.js';

const backend = process.argv[2];
// On the CPU it is large enough to start the workers.
const { A, b } = systemOn(backend, backend === 'cpu' ? 300 : 12);
const options = { ...kindsOn(backend)[0], threads: 3, maxIterations: 20 };
const controller = new AbortController();
const [kept, closed] = await Promise.all([0, 1].map(() => openDevice(backend, { threads: 3 })));
const solver = await createSolver(await kept.matrix(A), options);

const doomed = await closed.matrix(A);
const endless = { rtol: 0, maxIterations: 100_000 };
const outcomes = await Promise.allSettled([
  solver.solve(b),
  // Node would warn of a leak if each of these listened to the signal.
  ...Array.from({ length: 12 }, () =>
    solver.solve(b, { ...endless, signal: controller.signal, onProgress: () => controller.abort({ code: 'abort' }) }),
  ),
  solve(A, b, options),
  solve(doomed, b, { ...options, ...endless, onProgress: () => closed.dispose() }),
  solve(A, b.subarray(1), options),
]);
kept.vector(b).fill(1);
console.log(JSON.stringify([...new Set(outcomes.map(({ value, reason }) => value?.status ?? reason.code))]));
