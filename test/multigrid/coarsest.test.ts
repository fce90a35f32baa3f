/** A last level that cannot be coarsened, and has too many rows to invert. */
import { expect, test } from 'vitest';
import { type CsrMatrix, createSolver, gallery, type SolverOptions } from '../../dist/index.js';
import { scaledBy } from '../solve/families.js';
import { distance, norm, product } from '../solve/systems.js';
import { describeOnly, describeTyped } from '../support/backends.js';
import { deviceForEachTest } from '../support/devices.js';
import { randomVector } from '../support/random.js';
import { graph, gridEdges, solved, stallingModes, truss } from './problems.js';

const stalled = ({ rows }: { rows: number }) => ({ type: 'amg', nearNullSpace: stallingModes(rows) }) as const;

describeTyped('the coarsest level of multigrid', ['f32', 'f64'], (backend) => {
  const device = deviceForEachTest(backend);
  const isDouble = backend !== 'webgpu';

  const MATRICES: Record<string, [() => CsrMatrix, SolverOptions['method']]> = {
    'a definite matrix': [() => gallery('diffusion2d:18'), 'cg'],
    'a negative definite one': [() => scaledBy(gallery('diffusion2d:12'), -1e-20), 'cg'],
    'an unsymmetric one': [() => gallery('convection2d:12'), 'gmres'],
    'a singular one of several parts': [() => graph(200, [...gridEdges(11), ...gridEdges(8, 125, 0.3)]), 'cg'],
    'a singular one in single precision': [() => graph(144, gridEdges(12, 0, 0.7), 0, 'f32'), 'cg'],
  };
  test.each(Object.keys(MATRICES))('is factored for %s', async (name) => {
    const [make, method] = MATRICES[name];
    const A = make();
    const { iterations, hierarchy } = await solved(A, { backend, method, preconditioner: stalled(A) });
    expect(hierarchy.levels).toHaveLength(1);
    expect(iterations).toBeLessThanOrEqual(isDouble ? 1 : 4);
  });

  if (isDouble) {
    test.each([
      ['clamped', true],
      ['free', false],
    ])('is factored below the finest level of a slender body that is %s', async (_, isClamped) => {
      const { A, coordinates } = truss(300, isClamped);
      const preconditioner = { type: 'amg', coordinates, dimensions: 2 } as const;
      using solver = await createSolver(A, { backend, method: 'cg', preconditioner });
      expect(solver.hierarchy?.levels).toHaveLength(2);
      expect(solver.hierarchy?.levels[1].rows).toBeGreaterThan(100);
      const expected = randomVector('f64', A.rows, 1);
      const { x, converged, iterations } = await solver.solve(product(A, expected), {
        rtol: isClamped ? 1e-13 : 1e-10,
      });
      expect(converged).toBe(true);
      expect(iterations).toBeLessThanOrEqual(30);
      if (isClamped) expect(distance(x, expected)).toBeLessThan(1e-5 * norm(expected));
      else expect(norm(x)).toBeLessThan(1e4 * norm(expected));
    });
  }

  test('gives its memory back', async () => {
    using a = await device().matrix(gallery('diffusion2d:12', { dtype: isDouble ? 'f64' : 'f32' }));
    const idle = device().memory().used;
    (await createSolver(a, { method: 'cg', preconditioner: stalled(a) })).dispose();
    expect(device().memory().used).toBe(idle);
  });
});

describeOnly('cpu', 'a coarsest level whose factors would be far larger than A', () => {
  test('is only smoothed', async () => {
    const A = gallery('laplacian3d:34');
    const { iterations, hierarchy } = await solved(A, { backend: 'cpu', preconditioner: stalled(A) });
    expect(hierarchy.levels).toHaveLength(1);
    expect(iterations).toBeGreaterThan(10);
  });
});
