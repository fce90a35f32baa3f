// Distances along a surface by the heat method (Crane, Weischedel and Wardetzky, 2013): let heat spread for a moment,
// then find the function whose gradient has length 1 and points away from the heat. Run: node dist/examples/heat-method.js
import { add, fromDiagonal, fromTriplets, matmul, multiplySync, scale, solve, transpose } from 'sparsolve';

type Point = number[];
const cross = (p: Point, q: Point): Point => [1, 2, 0].map((k) => p[k] * q[(k + 1) % 3] - p[(k + 1) % 3] * q[k]);

// A square sheet of side π, rolled into half a cylinder. Distances on it are those on the flat sheet.
const side = 61;
const [n, h] = [side ** 2, Math.PI / (side - 1)];
const flat = Array.from({ length: n }, (_, k): Point => [h * (k % side), h * Math.floor(k / side)]);
const points = flat.map(([u, v]): Point => [Math.cos(u), Math.sin(u), v]);
const cells = [...flat.keys()].filter((k) => k % side < side - 1 && k < n - side);
const triangles = cells.flatMap((k) => [
  [k, k + 1, k + side],
  [k + 1, k + side + 1, k + side],
]);

// G turns values at the vertices into the three components of their gradient on each triangle.
const [rowIdx, colIdx, values, areas]: number[][] = [[], [], [], []];
const masses = new Float64Array(n);
for (const [t, corners] of triangles.entries()) {
  const edges = [1, 2, 0].map((k) => points[corners[(k + 1) % 3]].map((part, axis) => part - points[corners[k]][axis]));
  const normal = cross(edges[0], edges[1]);
  const area = Math.hypot(...normal) / 2;
  areas.push(area, area, area);
  for (const [k, vertex] of corners.entries()) {
    masses[vertex] += area / 3;
    rowIdx.push(3 * t, 3 * t + 1, 3 * t + 2);
    colIdx.push(vertex, vertex, vertex);
    values.push(...cross(normal, edges[k]).map((part) => part / (2 * area) ** 2));
  }
}
const G = fromTriplets({ rows: areas.length, cols: n, rowIdx, colIdx, values });
const divergence = transpose(scale(G, { rows: areas }));
const L = matmul(divergence, G); // the cotangent Laplacian

const source = (n - 1) / 2;
const heat = await solve(
  add(fromDiagonal(masses), L, { beta: h ** 2 }),
  masses.map((_, k) => Number(k === source)),
);
if (!heat.solved) throw new Error(heat.advice);
const slope = multiplySync(G, heat.x);
const away = slope.map((part, k) => -part / Math.hypot(...slope.subarray(k - (k % 3), k - (k % 3) + 3)));
const { x: distance, solved, advice } = await solve(L, multiplySync(divergence, away), { fixed: [source] });
if (!solved) throw new Error(advice);

const errors = flat.map(([u, v], k) => Math.abs(distance[k] - Math.hypot(u - Math.PI / 2, v - Math.PI / 2)));
console.log(`From the middle to a corner it is ${distance[0].toFixed(3)} along the sheet`);
console.log(`The largest error is ${(Math.max(...errors) / h).toFixed(2)} times the spacing of the mesh`);
