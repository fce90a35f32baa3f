/** The kernels that run whole solves on CUDA, in each of their forms, against the streamed iteration. */
import { expect, test } from 'vitest';
import { createSolver, gallery } from '../../dist/index.js';
import { epsilonOf } from '../../dist/matrix/dtype.js';
import { hurryClock } from '../stress/support.js';
import { describeOnly } from '../support/backends.js';
import { deviceForEachTest } from '../support/devices.js';
import { randomVector } from '../support/random.js';
import { REAL_GPU } from '../support/targets.js';
import { distance, essence, expectHonest, norm } from './systems.js';

/** Short rows in one block and in several; then systems of which only the vectors, or some of them, fit on the chip. */
const SYSTEMS = [
  ...['diffusion2d:30', 'diffusion2d:61', 'diffusion3d:13'],
  ...(REAL_GPU
    ? [
        'diffusion2d:500',
        'diffusion3d:57',
        'laplacian2d:801',
        'diffusion2d:1301',
        'laplacian3d:131',
        'diffusion3d:91',
        'mesh2d:801',
      ]
    : ['laplacian2d:131', 'diffusion2d:111', 'laplacian3d:25', 'diffusion3d:22', 'mesh2d:101']),
];

describeOnly('cuda', 'CG on the chip', () => {
  const device = deviceForEachTest('cuda');
  const options = { method: 'cg', preconditioner: 'jacobi', maxIterations: 9 } as const;

  for (const dtype of ['f32', 'f64'] as const) {
    test.each(SYSTEMS)(
      `follows the streamed iteration on %s in ${dtype}, however it is cut into launches`,
      async (name) => {
        const A = gallery(name, { dtype });
        const b = randomVector(dtype, A.rows, 1);
        using a = await device().matrix(A);
        using streaming = await createSolver(a, { ...options, onChip: false });
        using solver = await createSolver(a, options);
        const [expected, found] = [await streaming.solve(b), await solver.solve(b)];
        expect([found.path, found.iterations]).toEqual(['on-chip', 9]);
        expectHonest(A, b, found);
        expect(distance(found.x, expected.x)).toBeLessThan(200 * epsilonOf(dtype) * norm(expected.x));

        // Where work seems slow, batches are short. The first solve by this clock teaches the solver that.
        using _ = hurryClock(1000);
        await solver.solve(b, { maxIterations: 1 });
        let pieces = 0;
        const { x, ...inPieces } = essence(await solver.solve(b, { onProgress: () => pieces++ }));
        expect(pieces).toBeGreaterThanOrEqual(5);
        expect(found).toMatchObject(inPieces);
        expect(distance(x, found.x)).toBe(0);
      },
    );
  }
});
