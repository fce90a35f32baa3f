/** Saddle points as simulations make them, built from the blocks of the gallery's Stokes flow. */
import {
  add,
  type CsrMatrix,
  fromBlocks,
  fromDiagonal,
  gallery,
  identity,
  matmul,
  scale,
  submatrix,
  transpose,
} from '../../dist/index.js';
import { range } from '../conformance/matrices.js';
import { graph, gridEdges } from '../multigrid/problems.js';
import { reshaped } from '../solve/families.js';
import { fromEntries } from '../support/matrices.js';
import { uniform } from '../support/random.js';

export const saddle = (K: CsrMatrix, B: CsrMatrix, C: CsrMatrix | null = null) =>
  fromBlocks([
    [K, transpose(B)],
    [B, C],
  ]);

/** The viscous block and the divergence. An enclosed flow has walls on the far faces too. */
export function flow(n: number, isEnclosed = false) {
  const A = gallery(`stokes3d:${n}`);
  const isOnFarFace = (i: number) => Math.floor(i / 4 / n ** (i % 4)) % n === n - 1;
  const velocities = range(A.rows).filter((i) => i % 4 < 3 && !(isEnclosed && isOnFarFace(i)));
  const pressures = range(A.rows).filter((i) => i % 4 === 3);
  const [K, B] = [submatrix(A, velocities, velocities), submatrix(A, pressures, velocities)];
  return { K, B, constraints: range(B.rows).map((k) => K.rows + k) };
}

export function stokes(n: number, isEnclosed = false): CsrMatrix {
  const { K, B } = flow(n, isEnclosed);
  return saddle(K, B);
}

/** In SI units, through rock whose permeability varies by a factor of 100. */
export function darcy(n: number): CsrMatrix {
  const [{ B }, next] = [flow(n), uniform(5)];
  return saddle(fromDiagonal(range(B.cols).map(() => 1e10 * 100 ** next())), B);
}

/** A time step, whose mass matrix is `inertia` times the identity. */
export function unsteady(n: number, inertia: number): CsrMatrix {
  const { K, B } = flow(n);
  return saddle(add(K, identity(K.rows), { beta: inertia }), B);
}

/** The viscous stress couples the components of the velocity. */
export function withStress(n: number): CsrMatrix {
  const { K, B } = flow(n);
  return saddle(add(K, matmul(transpose(B), B)), B);
}

/** With `weight` times a Laplacian of the pressure. */
export function stabilized(n: number, weight: number) {
  const { K, B, constraints } = flow(n);
  return { A: saddle(K, B, scale(matmul(B, transpose(B)), -weight)), constraints };
}

/** A wind along x, by central differences, with the given Péclet number in a cell. It leaves by the open face. */
export function oseen(n: number, peclet: number): CsrMatrix {
  const { K, B } = flow(n);
  const isAtOutlet = (i: number) => Math.floor(i / 3) % n === n - 1;
  const wind = (i: number, j: number) => (Math.abs(j - i) === 3 ? Math.sign(j - i) : Number(i === j && isAtOutlet(i)));
  return saddle(
    reshaped(K, (i, j, re) => [[i, j, re + peclet * wind(i, j)]]),
    B,
  );
}

/** A floating membrane, with a multiplier for each of the rows that `rowsOf` lists as pairs of a node and its weight. */
function heldMembrane(side: number, rows: [node: number, weight: number][][]): CsrMatrix {
  const entries = rows.flatMap((row, i) => row.map(([j, weight]) => [i, j, weight] as const));
  return saddle(graph(side * side, gridEdges(side)), fromEntries('f64', rows.length, side * side, entries));
}

export const heldAtEdge = (side: number) =>
  heldMembrane(
    side,
    range(side).map((j) => [[j, 1]]),
  );

/** The multipliers act through the mass matrix of the edge, as in a mortar method. */
export const heldWeakly = (side: number) =>
  heldMembrane(
    side,
    range(side).map((j) => [j - 1, j, j + 1].filter((k) => k >= 0 && k < side).map((k) => [k, k === j ? 4 : 1])),
  );

export const heldByMean = (side: number) => heldMembrane(side, [range(side * side).map((j) => [j, 1 / side ** 2])]);

/** An enclosed flow, with a last row that sets the mean of the pressure. */
export function withMeanPressure(n: number): CsrMatrix {
  const A = stokes(n, true);
  const mean = range(n ** 3).map((k) => [0, A.rows - 1 - k, 1 / n ** 3] as const);
  return saddle(A, fromEntries('f64', 1, A.rows, mean));
}

/** The last velocity is in every constraint. */
export function withDenseColumn(n: number): CsrMatrix {
  const { K, B } = flow(n);
  const column = range(B.rows).map((i) => [i, B.cols - 1, 0.01] as const);
  return saddle(K, add(B, fromEntries('f64', B.rows, B.cols, column)));
}
