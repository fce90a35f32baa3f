// node forgotten.js KIND BACKEND COUNT: makes things and drops them, with no dispose and no call of the collector.
// Prints the most bytes that were held at once.
import { setImmediate as nextTurn } from 'node:timers/promises';
import { createSolver, gallery, openDevice } from '../../dist/index.js';
import { Arena } from '../../dist/runtime/arena.js';

const [kind, backend, count] = process.argv.slice(2);
const A = gallery('diffusion2d:300');
const device = await openDevice(backend);
const before = process.memoryUsage.rss();

/** Each returns the bytes that are held. */
const KINDS = {
  async solvers() {
    const solver = await createSolver(A, { backend, method: 'gmres', preconditioner: 'jacobi' });
    return solver.connection.backend.memory().reserved;
  },
  async vectors() {
    device.vector(2 ** 21, 'f32');
    await device.finish();
    return device.memory().reserved;
  },
  async arenas() {
    new Arena('a test', 2 ** 24).ints(2 ** 22, 1);
    await nextTurn();
    return process.memoryUsage.rss() - before;
  },
};

let most = 0;
for (let k = 0; k < Number(count); k++) most = Math.max(most, await KINDS[kind]());
console.log(most);
