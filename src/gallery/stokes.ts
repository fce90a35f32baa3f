/**
 * −∇·(μ∇u) + ∇p = f and −∇·u = g in a cube of n³ cells, on the staggered grid of Harlow and Welch (1965), whose pressure
 * is stable. The three faces through the origin are walls, and the other three are open. Cell (x, y, z) has the rows from
 * 4·(x + n·y + n²·z) on: the velocities through its three far faces, and then its pressure.
 */
import { neighboursBefore } from './lattice.js';
import { Random } from './random.js';
import { emptySlab, keptRows, type Request, type Slab } from './storage.js';

/** The unknowns of a cell, and the place of the pressure among them. */
const UNKNOWNS = 4;
const PRESSURE = 3;

/**
 * The entries of the rows of the first `count` cells. A neighbour adds an entry to each velocity's row, and one that
 * couples a velocity to a pressure.
 */
function entriesOfCells(count: number, n: number): number {
  return 9 * count + 4 * neighboursBefore(count, n, 3);
}

function entriesBefore(row: number, n: number): number {
  const cell = Math.floor(row / UNKNOWNS);
  const place = [1, n, n * n].map((stride) => Math.floor(cell / stride) % n);
  const neighbours = place.reduce((sum, at) => sum + Number(at > 0) + Number(at < n - 1), 0);
  const ofVelocities = place.slice(0, row % UNKNOWNS).map((at) => 2 + neighbours + Number(at < n - 1));
  return ofVelocities.reduce((sum, entries) => sum + entries, entriesOfCells(cell, n));
}

/** Lengths are in cells. Each difference of two velocities has a viscosity of its own. */
export function stokes3d(request: Request, n: number): Slab {
  const rows = UNKNOWNS * n ** 3;
  const range = keptRows(request, rows, UNKNOWNS);
  const { start, end } = range;
  const slab = emptySlab(request, range, rows, rows, entriesBefore(end, n) - entriesBefore(start, n));
  const { rowPtr, colIdx, values } = slab.A;
  const random = new Random(request.seed, 1);
  const strides = [UNKNOWNS, UNKNOWNS * n, UNKNOWNS * n * n];
  const place = [0, 0, 0];
  let k = 0;
  const put = (column: number, value: number): void => {
    colIdx[k] = column - start;
    values[k++] = value;
  };

  const putDivergence = (row: number): void => {
    const first = row - PRESSURE;
    for (let axis = 2; axis >= 0; axis--) if (place[axis] > 0) put(first - strides[axis] + axis, 1);
    for (let axis = 0; axis < 3; axis++) put(first + axis, -1);
  };

  const putMomentum = (row: number, direction: number): void => {
    /** Between the velocity of a row and the one before it along an axis. A velocity on an open face has half a cell. */
    const weight = (later: number, axis: number): number =>
      (0.5 + random.at(3 * later + axis)) * (axis !== direction && place[direction] === n - 1 ? 0.5 : 1);
    const pressure = row - direction + PRESSURE;
    let sum = 0;
    for (let axis = 2; axis >= 0; axis--) {
      const before = weight(row, axis);
      if (place[axis] > 0) put(row - strides[axis], -before);
      // A wall along the flow is half a cell away.
      sum += place[axis] === 0 && axis !== direction ? 2 * before : before;
    }
    const centre = k;
    put(row, 0);
    put(pressure, -1);
    for (let axis = 0; axis < 3; axis++) {
      if (place[axis] === n - 1) continue;
      const after = weight(row + strides[axis], axis);
      put(row + strides[axis], -after);
      if (axis === direction) put(pressure + strides[axis], 1);
      sum += after;
    }
    values[centre] = sum;
  };

  for (let row = start; row < end; row++) {
    for (let axis = 0; axis < 3; axis++) place[axis] = Math.floor(row / strides[axis]) % n;
    if (row % UNKNOWNS === PRESSURE) putDivergence(row);
    else putMomentum(row, row % UNKNOWNS);
    rowPtr[row + 1 - start] = k;
  }
  return slab;
}
