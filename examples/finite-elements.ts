// Linear finite elements for −Δu = f on the unit square, with u = 0 on its boundary. The exact u is 16·x(1−x)·y(1−y).
// Run: node dist/examples/finite-elements.js [cuda|cpu]
import { type BackendChoice, fromTriplets, solve } from 'sparsolve';

interface Node {
  readonly x: number;
  readonly y: number;
  /** Its place among the unknowns. A node on the boundary has none. */
  readonly unknown?: number;
}

const cells = 32;
const n = (cells - 1) ** 2;
const exact = ({ x, y }: Node): number => 16 * x * (1 - x) * y * (1 - y);
const f = ({ x, y }: Node): number => 32 * (x * (1 - x) + y * (1 - y));

function node(i: number, j: number): Node {
  const isInside = i > 0 && i < cells && j > 0 && j < cells;
  // The mesh is finer towards the origin.
  return {
    x: (i / cells) ** 1.2,
    y: (j / cells) ** 1.2,
    unknown: isInside ? i - 1 + (cells - 1) * (j - 1) : undefined,
  };
}

const triangles: Node[][] = [];
for (let j = 0; j < cells; j++) {
  for (let i = 0; i < cells; i++) {
    triangles.push([node(i, j), node(i + 1, j), node(i + 1, j + 1)], [node(i, j), node(i + 1, j + 1), node(i, j + 1)]);
  }
}

// Each triangle adds a 3 by 3 matrix. fromTriplets sums the entries that fall on the same place.
const [rowIdx, colIdx, values]: number[][] = [[], [], []];
const b = new Float64Array(n);
for (const corners of triangles) {
  // The edge that faces a corner is the gradient of its hat function, turned and scaled by twice the area.
  const edges = corners.map((_, k) => {
    const [from, to] = [corners[(k + 1) % 3], corners[(k + 2) % 3]];
    return { x: to.x - from.x, y: to.y - from.y };
  });
  const area = Math.abs(edges[0].x * edges[1].y - edges[0].y * edges[1].x) / 2;
  for (const [k, { unknown: row }] of corners.entries()) {
    if (row === undefined) continue;
    b[row] += (f(corners[k]) * area) / 3;
    for (const [l, { unknown: column }] of corners.entries()) {
      if (column === undefined) continue;
      rowIdx.push(row);
      colIdx.push(column);
      values.push((edges[k].x * edges[l].x + edges[k].y * edges[l].y) / (4 * area));
    }
  }
}
const A = fromTriplets({ rows: n, cols: n, rowIdx, colIdx, values });

const result = await solve(A, b, { backend: process.argv[2] as BackendChoice | undefined });
if (!result.solved) throw new Error(result.advice);

let error = 0;
for (const corner of triangles.flat()) {
  if (corner.unknown !== undefined) error = Math.max(error, Math.abs(result.x[corner.unknown] - exact(corner)));
}
console.log(`${result.backend}: ${result.iterations} iterations, residual ${result.residual}`);
console.log(
  `${n} unknowns, by ${result.method} with ${result.preconditioner}; largest error ${error.toExponential(1)}`,
);
