/** Geodesic distance by the heat method (Crane, Weischedel and Wardetzky, 2013), which needs the smallest entries of x. */
import { expect, test } from 'vitest';
import { add, type CsrMatrix, solve } from '../../dist/index.js';
import { type Entry, fromEntries } from '../direct/support.js';
import { describeOnly } from '../support/backends.js';
import { tabulate } from './support.js';

type Point = number[];

const minus = (p: Point, q: Point) => p.map((value, k) => value - q[k]);
const dot = (p: Point, q: Point) => p[0] * q[0] + p[1] * q[1] + p[2] * q[2];
const cross = (p: Point, q: Point) =>
  [0, 1, 2].map((k) => p[(k + 1) % 3] * q[(k + 2) % 3] - p[(k + 2) % 3] * q[(k + 1) % 3]);
const unit = (p: Point) => p.map((value) => value / Math.hypot(...p));

/** An icosahedron whose faces are cut in four, `levels` times over. */
function sphere(levels: number) {
  const golden = (1 + Math.sqrt(5)) / 2;
  const corners = [-1, 1].flatMap((a) =>
    [-golden, golden].flatMap((b) => [
      [0, a, b],
      [a, b, 0],
      [b, 0, a],
    ]),
  );
  const points = corners.map(unit);
  const near = (i: number) => [...points.keys()].filter((j) => j > i && dot(points[i], points[j]) > 0);
  let faces = points.flatMap((_, i) =>
    near(i).flatMap((j) =>
      near(j)
        .filter((k) => near(i).includes(k))
        .map((k) => [i, j, k]),
    ),
  );
  for (let level = 0; level < levels; level++) {
    const made = new Map<number, number>();
    const middle = (i: number, j: number) => {
      const key = Math.min(i, j) * 1e6 + Math.max(i, j);
      if (!made.has(key)) made.set(key, points.push(unit(points[i].map((value, k) => value + points[j][k]))) - 1);
      return made.get(key);
    };
    faces = faces.flatMap(([a, b, c]) => {
      const [ab, bc, ca] = [middle(a, b), middle(b, c), middle(c, a)];
      return [
        [a, ab, ca],
        [b, bc, ab],
        [c, ca, bc],
        [ab, bc, ca],
      ];
    });
  }
  return { points, faces };
}

/** The cotangent Laplacian, the matrix of one step of heat flow, and the gradients of the hat functions on each face. */
function operatorsOn({ points, faces }: ReturnType<typeof sphere>) {
  const [stiffness, masses] = [[] as Entry[], new Float64Array(points.length)];
  let spacing = 0;
  const elements = faces.map((face) => {
    const edges = face.map((_, k) => minus(points[face[(k + 2) % 3]], points[face[(k + 1) % 3]]));
    const normal = cross(edges[0], edges[1]);
    const area = Math.hypot(...normal) / 2;
    const gradients = edges.map((edge) => cross(normal, edge).map((value) => value / (4 * area * area)));
    for (const [k, i] of face.entries()) {
      masses[i] += area / 3;
      spacing += Math.hypot(...edges[k]) / (3 * faces.length);
      for (const [l, j] of face.entries()) stiffness.push([i, j, area * dot(gradients[k], gradients[l])]);
    }
    return { face, area, gradients };
  });
  const L = fromEntries(points.length, stiffness);
  const M = fromEntries(
    points.length,
    Array.from(masses, (mass, i): Entry => [i, i, mass]),
  );
  return { L, heat: add(M, { ...L, values: L.values.map((value) => value * spacing ** 2) }) as CsrMatrix, elements };
}

describeOnly('cpu', 'the heat method', () => {
  test.each([
    [10_242, 5],
    [40_962, 6],
  ])('gives π within 2%% across a sphere of %i vertices', async (n, levels) => {
    const { L, heat, elements } = operatorsOn(sphere(levels));
    const flow = await solve(
      heat,
      tabulate(n, (i) => Number(i === 0)),
    );
    expect(flow).toMatchObject({ solved: true });
    expect(flow.x.every((value) => value > 0)).toBe(true);
    const divergence = new Float64Array(n);
    for (const { face, area, gradients } of elements) {
      const away = unit([0, 1, 2].map((axis) => -face.reduce((sum, i, k) => sum + flow.x[i] * gradients[k][axis], 0)));
      for (const [k, i] of face.entries()) divergence[i] += area * dot(gradients[k], away);
    }
    const { x, solved } = await solve(L, divergence);
    expect(solved).toBe(true);
    const greatest = (x as Float64Array).reduce((most, value) => Math.max(most, value - x[0]), 0);
    expect(Math.abs(greatest / Math.PI - 1)).toBeLessThan(0.02);
  });

  test('a named iteration says that it has not resolved the small entries', async () => {
    const { heat } = operatorsOn(sphere(4));
    const { advice } = await solve(
      heat,
      tabulate(heat.rows, (i) => Number(i === 0)),
      { method: 'cg' },
    );
    expect(advice).toMatch(/Small entries of x are not resolved/);
  });
});
