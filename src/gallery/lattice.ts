/** Matrices on a square or cubic lattice of n points a side. Point (x, y, z) is row x + n·y + n²·z. */
import { Random } from './random.js';
import { emptySlab, keptRows, type Request, type Slab } from './storage.js';

/** A square or a cube. */
export type Dimensions = 2 | 3;

/** How many neighbours the points before `row` have: two along each axis, but for those at its ends. */
export function neighboursBefore(row: number, n: number, dimensions: Dimensions): number {
  let count = 0;
  for (let axis = 0, stride = 1; axis < dimensions; axis++, stride *= n) {
    const [lines, rest] = [Math.floor(row / (stride * n)), row % (stride * n)];
    count += 2 * row - 2 * lines * stride - Math.min(rest, stride) - Math.max(rest - (n - 1) * stride, 0);
  }
  return count;
}

/** Each point has `neighbour` in the columns of the points beside it, and `centre`, if given, in its own. */
function stencil(request: Request, n: number, dimensions: Dimensions, neighbour: number, centre?: number): Slab {
  const rows = n ** dimensions;
  const range = keptRows(request, rows);
  const { start, end } = range;
  const neighbours = neighboursBefore(end, n, dimensions) - neighboursBefore(start, n, dimensions);
  const slab = emptySlab(request, range, rows, rows, neighbours + (centre === undefined ? 0 : end - start));
  const { rowPtr, colIdx, values } = slab.A;
  const plane = n * n;
  const depth = dimensions === 3 ? n : 1;
  values.fill(neighbour);
  let [x, y, z] = [start % n, Math.floor(start / n) % n, Math.floor(start / plane)];
  for (let i = 0, k = 0; i < end - start; i++) {
    if (z > 0) colIdx[k++] = i - plane;
    if (y > 0) colIdx[k++] = i - n;
    if (x > 0) colIdx[k++] = i - 1;
    if (centre !== undefined) {
      values[k] = centre;
      colIdx[k++] = i;
    }
    if (x < n - 1) colIdx[k++] = i + 1;
    if (y < n - 1) colIdx[k++] = i + n;
    if (z < depth - 1) colIdx[k++] = i + plane;
    rowPtr[i + 1] = k;
    if (++x < n) continue;
    x = 0;
    if (++y === n) [y, z] = [0, z + 1];
  }
  return slab;
}

/** The 5-point or 7-point stencil, with u = 0 around the lattice. */
export function laplacian(request: Request, n: number, dimensions: Dimensions): Slab {
  return stencil(request, n, dimensions, -1, 2 * dimensions);
}

/** Ones between neighbours. */
export function grid(request: Request, n: number, dimensions: Dimensions): Slab {
  return stencil(request, n, dimensions, 1, request.selfLoops ? 1 : undefined);
}

/**
 * −∇·(w∇u) with u = 0 around the lattice. An edge has minus its weight, and a point the sum over all its edges,
 * those that leave the lattice included.
 */
export function diffusion(request: Request, n: number, dimensions: Dimensions): Slab {
  const slab = laplacian(request, n, dimensions);
  const { A, start: first } = slab;
  const { rowPtr, colIdx, values } = A;
  const inner = new Random(request.seed, 1);
  const outer = new Random(request.seed, 2);
  for (let i = 0; i < A.rows; i++) {
    const [start, end] = [rowPtr[i], rowPtr[i + 1]];
    let centre = start;
    let sum = 0;
    for (let k = start; k < end; k++) {
      const distance = Math.abs(colIdx[k] - i);
      if (distance === 0) centre = k;
      else {
        // Both ends name an edge by the lower one and the axis, so both draw the same weight.
        const axis = distance === 1 ? 0 : distance === n ? 1 : 2;
        const weight = 0.5 + inner.at(dimensions * (first + Math.min(i, colIdx[k])) + axis);
        values[k] = -weight;
        sum += weight;
      }
    }
    for (let edge = end - start - 1; edge < 2 * dimensions; edge++)
      sum += 0.5 + outer.at(2 * dimensions * (first + i) + edge);
    values[centre] = sum;
  }
  return slab;
}

/** The wind's greatest speed, with unit diffusion on the unit square. */
const PECLET = 100;

/**
 * h²·(−Δu + w·∇u) on the unit square, by first-order upwind differences, with u = 0 around it. The wind w circles the
 * centre. Along each axis it adds h·|w| to the weight of the edge that it arrives by.
 */
export function convection2d(request: Request, n: number): Slab {
  const slab = laplacian(request, n, 2);
  const { values } = slab.A;
  const speed = PECLET / (n + 1);
  const centred = (index: number): number => (2 * index + 1 - n) / (n + 1);
  for (let row = slab.start, k = 0; row < slab.end; row++) {
    const [x, y] = [row % n, Math.floor(row / n)];
    const [s, t] = [centred(x), centred(y)];
    const east = speed * t * (1 - s * s);
    const north = -speed * s * (1 - t * t);
    if (y > 0) values[k++] -= Math.max(north, 0);
    if (x > 0) values[k++] -= Math.max(east, 0);
    values[k++] += Math.abs(east) + Math.abs(north);
    if (x < n - 1) values[k++] -= Math.max(-east, 0);
    if (y < n - 1) values[k++] -= Math.max(-north, 0);
  }
  return slab;
}
