/** Matrices on which multigrid is tested. */
import {
  type CsrMatrix,
  createSolver,
  type DType,
  gallery,
  type Matrix,
  type SolverOptions,
} from '../../dist/index.js';
import { reshaped } from '../solve/families.js';
import { expectSolved, product } from '../solve/systems.js';
import { fromEntries } from '../support/matrices.js';
import { randomVector, uniform } from '../support/random.js';

export type Edge = readonly [i: number, j: number, weight?: number];

/** The Laplacian of a graph, which is singular unless a shift is added to its diagonal. */
export function graph(nodes: number, edges: readonly Edge[], shift = 0, dtype: DType = 'f64'): CsrMatrix {
  const entries = edges.flatMap(
    ([i, j, w = 1]) =>
      [
        [i, j, -w],
        [j, i, -w],
        [i, i, w],
        [j, j, w],
      ] as const,
  );
  const shifts = shift ? Array.from({ length: nodes }, (_, i) => [i, i, shift] as const) : [];
  return fromEntries(dtype, nodes, nodes, [...entries, ...shifts]);
}

/** The edges of a square grid whose nodes are numbered from `first`. */
export function gridEdges(side: number, first = 0, across = 1): Edge[] {
  const edges: Edge[] = [];
  for (let k = 0; k < side * side; k++) {
    if (k % side > 0) edges.push([first + k, first + k - 1, 1]);
    if (k >= side) edges.push([first + k, first + k - side, across]);
  }
  return edges;
}

/** Each new node is joined to three ends of earlier edges, which makes hubs and a small diameter. */
export function socialEdges(nodes: number): Edge[] {
  const [edges, next]: [Edge[], () => number] = [[[0, 1]], uniform(7)];
  for (let i = 2; i < nodes; i++) {
    const ends = [0, 1, 2].map(() => edges[Math.floor(next() * edges.length)][Math.round(next())]);
    for (const j of ends) edges.push([i, j]);
  }
  return edges;
}

/** Coefficients that jump by a factor of up to a million between squares of 8 by 8 cells. */
export function checkered(side: number): CsrMatrix {
  const level = (k: number) => 10 ** (((Math.floor(k / side / 8) * 5 + Math.floor((k % side) / 8) * 3) % 7) - 3);
  const edges = gridEdges(side).map(([i, j]): Edge => [i, j, Math.min(level(i), level(j))]);
  return reshaped(graph(side * side, edges), (i, j, re) => [[i, j, i === j && i < side ? re + level(i) : re]]);
}

/** So many modes that their coarse level would have more rows than A. */
export function stallingModes(rows: number): Float64Array[] {
  return Array.from({ length: 16 }, (_, c) => Float64Array.from({ length: rows }, (_, i) => Math.cos((c * i) / rows)));
}

/** Points that may move in the plane, three across and `length` along, joined by springs. Without a clamp it is singular. */
export function truss(length: number, isClamped: boolean, dtype: DType = 'f64') {
  const coordinates = Float64Array.from({ length: 6 * length }, (_, k) => (k % 2 ? (k >> 1) % 3 : Math.floor(k / 6)));
  const entries: [number, number, number][] = [];
  for (let i = 0; i < 3 * length; i++) {
    for (let j = Math.max(0, i - 5); j < i; j++) {
      const along = [0, 1].map((axis) => coordinates[2 * i + axis] - coordinates[2 * j + axis]);
      if (along.some((step) => Math.abs(step) > 1)) continue;
      const stretch = [0, 1].flatMap((axis) => [
        [2 * i + axis, along[axis]],
        [2 * j + axis, -along[axis]],
      ]);
      for (const [row, a] of stretch) for (const [col, b] of stretch) entries.push([row, col, 0.3 * a * b]);
    }
  }
  if (isClamped) for (let row = 0; row < 6; row++) entries.push([row, row, 1]);
  return { A: fromEntries(dtype, 6 * length, 6 * length, entries), coordinates };
}

export function elasticCube(side: number, dtype: DType = 'f64') {
  const A = gallery(`elasticity3d:${side}`, { dtype });
  const coordinates = Float64Array.from({ length: A.rows }, (_, k) => Math.floor(k / 3 / side ** (k % 3)) % side);
  return { A, coordinates };
}

/** Solves with multigrid for a b in the range of A, and judges the result. */
export async function solved(A: Matrix, options: SolverOptions) {
  const b = product(A, randomVector(A.dtype, A.rows, 3));
  using solver = await createSolver(A, { method: 'cg', preconditioner: 'amg', ...options });
  const result = await solver.solve(b);
  expectSolved(A, b, result, options);
  return { ...result, hierarchy: result.hierarchy as NonNullable<typeof result.hierarchy> };
}
