/**
 * The modes of a thin square plate, Kv = ω²Mv, by finite differences of its energy of bending:
 * (wxx + ν·wyy)² + (1 − ν²)·wyy² + 2(1 − ν)·wxy², summed by the trapezoidal rule. It runs in the worker.
 */
import { type CsrMatrix, eigs, fromDiagonal, fromTriplets, matmul, transpose } from 'sparsolve';
import type { Job } from '../common/serve.js';
import { type Edge, MODES, NODES, SUPPORTS, type Support } from './grid.js';

/** One way to vibrate. */
export interface Mode {
  /** For a plate whose side, bending stiffness and mass are all 1. */
  readonly omega: number;
  /** The displacement of each node. The largest in size is 1. */
  readonly shape: Float64Array;
}

export interface Modes {
  readonly modes: readonly Mode[];
  readonly converged: boolean;
  readonly unknowns: number;
  readonly ms: number;
}

/** A difference of displacements. */
type Stencil = [node: number, weight: number][];

const POISSON = 0.3;
const LAST = NODES - 1;
const SPACING = 1 / LAST;

/** A plate that nothing holds can rise, and tilt in two ways, without bending. */
const RIGID_MOTIONS = 3;

const ALL = Array.from({ length: NODES * NODES }, (_, node) => ({
  node,
  x: node % NODES,
  y: Math.floor(node / NODES),
}));

function scaled(stencil: Stencil, factor: number): Stencil {
  return stencil.map(([node, weight]) => [node, weight * factor]);
}

/** The share of a cell that belongs to a node. */
function areaAt(x: number, y: number): number {
  return (x % LAST === 0 ? 0.5 : 1) * (y % LAST === 0 ? 0.5 : 1);
}

/** The second difference along an axis. Across an edge that is not clamped there is none, since that bears no moment. */
function curvature(node: number, place: number, stride: number, [first, last]: readonly Edge[]): Stencil | undefined {
  if ((place === 0 && first !== 'clamped') || (place === LAST && last !== 'clamped')) return undefined;
  // Beyond a clamped edge lies the plate's mirror image.
  const [before, after] = [place === 0 ? stride : -stride, place === LAST ? -stride : stride];
  return [
    [node + before, 1],
    [node, -2],
    [node + after, 1],
  ];
}

/** K = BᵀB, where each row of B is one of the terms that are squared. */
function stiffness(edges: readonly Edge[]): CsrMatrix {
  const terms = ALL.flatMap(({ node, x, y }): Stencil[] => {
    const [xx, yy] = [curvature(node, x, 1, edges), curvature(node, y, NODES, edges.slice(2))];
    const bending: Stencil[] = xx && yy ? [[...xx, ...scaled(yy, POISSON)]] : [];
    const rest = yy ?? xx;
    if (rest) bending.push(scaled(rest, Math.sqrt(1 - POISSON ** 2)));
    const twist: Stencil = [
      [node, 1],
      [node + 1, -1],
      [node + NODES, -1],
      [node + NODES + 1, 1],
    ];
    const ofCell = x < LAST && y < LAST ? [scaled(twist, Math.sqrt(2 * (1 - POISSON)))] : [];
    return [...bending.map((term) => scaled(term, Math.sqrt(areaAt(x, y)))), ...ofCell];
  });
  const B = fromTriplets({
    rows: terms.length,
    cols: ALL.length,
    rowIdx: terms.flatMap((term, row) => term.map(() => row)),
    colIdx: terms.flat().map(([node]) => node),
    values: terms.flat().map(([, weight]) => weight / SPACING),
  });
  return matmul(transpose(B), B);
}

/** The lowest modes that bend the plate. */
export async function modesOf(support: Support, { signal }: Partial<Job> = {}): Promise<Modes> {
  const began = performance.now();
  const edges = SUPPORTS[support];
  const isHeld = ({ x, y }: { x: number; y: number }): boolean =>
    [x === 0, x === LAST, y === 0, y === LAST].some((isOn, edge) => isOn && edges[edge] !== 'free');
  const fixed = ALL.filter(isHeld).map(({ node }) => node);
  const rigid = fixed.length === 0 ? RIGID_MOTIONS : 0;
  const M = fromDiagonal(ALL.map(({ x, y }) => areaAt(x, y) * SPACING ** 2));
  const options = { k: rigid + MODES, M, fixed, backend: 'cpu', threads: 1, signal } as const;
  const { values, vectors, converged } = await eigs(stiffness(edges), options);
  const modes = Array.from(values, (value, j): Mode => {
    const vector = Float64Array.from(vectors.values.subarray(j * vectors.ld, j * vectors.ld + ALL.length));
    const peak = vector.reduce((most, entry) => (Math.abs(entry) > Math.abs(most) ? entry : most));
    return { omega: Math.sqrt(value), shape: vector.map((entry) => entry / peak) };
  });
  return { modes: modes.slice(rigid), converged, unknowns: ALL.length - fixed.length, ms: performance.now() - began };
}
