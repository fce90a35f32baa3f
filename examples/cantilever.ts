// A plane truss, fixed to a wall at one end and loaded at the other, solved by multigrid. A beam bends by turning its
// pieces, so the coarse levels must know the rigid-body modes. Run: node dist/examples/cantilever.js [cuda|webgpu|cpu]
import { type BackendChoice, fromTriplets, rigidBodyModes, solve } from 'sparsolve';

// Node (i, j) is at x = i, y = j. Those with i = 0 are in the wall, and each of the others can move in x and in y.
const [length, height] = [48, 6];
const n = 2 * length * height;
const firstUnknown = (i: number, j: number): number => 2 * ((i - 1) * height + j);

const [rowIdx, colIdx, values, coordinates]: number[][] = [[], [], [], []];

/** A bar with EA = 1, from node (i, j) to (i − di, j − dj), resists only a change of its length. */
function addBar(i: number, j: number, di: number, dj: number): void {
  if (j - dj < 0 || j - dj >= height) return;
  const span = Math.hypot(di, dj);
  const [here, there] = [firstUnknown(i, j), firstUnknown(i - di, j - dj)];
  const unknowns = i > di ? [here, here + 1, there, there + 1] : [here, here + 1];
  const stretch = [di, dj, -di, -dj].map((part) => part / span);
  for (const [k, row] of unknowns.entries()) {
    for (const [l, column] of unknowns.entries()) {
      rowIdx.push(row);
      colIdx.push(column);
      values.push((stretch[k] * stretch[l]) / span);
    }
  }
}

for (let i = 1; i <= length; i++) {
  for (let j = 0; j < height; j++) {
    coordinates.push(i, j);
    addBar(i, j, 0, 1);
    for (const dj of [-1, 0, 1]) addBar(i, j, 1, dj);
  }
}
const A = fromTriplets({ rows: n, cols: n, rowIdx, colIdx, values });

const load = 1e-3;
const b = new Float64Array(n);
for (let j = 0; j < height; j++) b[firstUnknown(length, j) + 1] = -load / height;

const options = { method: 'cg', backend: process.argv[2] as BackendChoice | undefined } as const;
const nearNullSpace = rigidBodyModes(coordinates, 2); // two translations and a rotation
const result = await solve(A, b, { ...options, preconditioner: { type: 'amg', blockSize: 2, nearNullSpace } });
if (!result.solved) throw new Error(result.advice);
console.log(`${result.backend}: ${result.iterations} iterations, residual ${result.residual}`);
console.log(`Rows of the levels: ${result.hierarchy?.levels.map((level) => level.rows).join(', ')}`);

const plain = await solve(A, b, { ...options, preconditioner: { type: 'amg', blockSize: 2 } });
if (!plain.solved) throw new Error(plain.advice);
console.log(`With translations alone: ${plain.iterations} iterations`);

// The bending stiffness: every chord has modulus 1, and the crossed diagonals between two chords add √2 − 1.
const secondMoment = (count: number): number => (count * (count ** 2 - 1)) / 12;
const stiffness = secondMoment(height) + (Math.SQRT2 - 1) * secondMoment(height - 1);
const [found, theory] = [-result.x[n - 1], (load * length ** 3) / (3 * stiffness)];
console.log(`The tip sinks by ${found.toFixed(3)}, where beam theory gives ${theory.toFixed(3)}`);
