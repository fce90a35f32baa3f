/**
 * Checks a whole relaxed grid without repeating its sweeps, which would take plain loops minutes.
 *
 * A product of sines w that vanishes on the boundary is an eigenvector of the sweep. The grid's component c = w·x
 * therefore follows c ← c + ω·(w·rhs + inflow − (1 − μ)·c), where μ is the mean of the cosines of w's two frequencies,
 * and the inflow is what the boundary gives to the cells beside it. A wrong cell anywhere changes c.
 */
import { type DType, epsilonOf, type Values } from '../../matrix/dtype.js';
import type { Facts } from './compare.js';

/** A grid's shape, and the sweeps of one call. */
export interface Sweeps {
  readonly dtype: DType;
  readonly rows: number;
  readonly cols: number;
  readonly sweeps: number;
}

/** The grids to sweep. */
export interface RelaxProblem extends Sweeps {
  readonly x: Values;
  readonly rhs: Values;
  readonly omega: number;
}

/** Frequencies down and across, as shares of the highest. The first remembers every sweep; the second sees edges. */
const MODES = [
  [0, 0],
  [0.37, 0.23],
];

interface Wave {
  /** Of norm 1, and zero at both ends. */
  readonly values: Float64Array;
  readonly cosine: number;
}

function wave(length: number, share: number): Wave {
  const frequency = (Math.PI * Math.max(1, Math.floor(share * (length - 1)))) / (length - 1);
  const values = new Float64Array(length);
  for (let i = 1; i < length - 1; i++) values[i] = Math.sqrt(2 / (length - 1)) * Math.sin(frequency * i);
  return { values, cosine: Math.cos(frequency) };
}

/** The inner product of a wave with a line of the grid. */
function along({ values }: Wave, grid: Values, first: number, stride: number): number {
  let sum = 0;
  for (let k = 0; k < values.length; k++) sum += values[k] * grid[first + k * stride];
  return sum;
}

function component(down: Wave, across: Wave, grid: Values): number {
  return across.values.reduce((sum, weight, j) => sum + weight * along(down, grid, down.values.length * j, 1), 0);
}

function expectedComponent({ rows, cols, x, rhs, omega, sweeps }: RelaxProblem, down: Wave, across: Wave): number {
  const fromRows =
    down.values[1] * along(across, x, 0, rows) + down.values[rows - 2] * along(across, x, rows - 1, rows);
  const fromCols =
    across.values[1] * along(down, x, 0, 1) + across.values[cols - 2] * along(down, x, rows * (cols - 1), 1);
  const source = component(down, across, rhs) + (fromRows + fromCols) / 4;
  const mu = (down.cosine + across.cosine) / 2;
  let c = component(down, across, x);
  for (let sweep = 0; sweep < sweeps; sweep++) c += omega * (source - (1 - mu) * c);
  return c;
}

function checkBoundary({ rows, cols, x }: RelaxProblem, answer: Values): void {
  for (let j = 0; j < cols; j++) {
    const step = j === 0 || j === cols - 1 ? 1 : Math.max(1, rows - 1);
    for (let i = 0; i < rows; i += step) {
      if (answer[i + rows * j] !== x[i + rows * j]) throw new Error(`wrong result: boundary cell (${i}, ${j}) changed`);
    }
  }
}

/** Returns a function that throws unless its grid is the problem's answer. */
export function relaxCheck(problem: RelaxProblem): (answer: Values) => Facts {
  const { dtype, rows, cols, sweeps } = problem;
  const modes = (rows < 3 || cols < 3 ? [] : MODES).map((shares) => {
    const [down, across] = [wave(rows, shares[0]), wave(cols, shares[1])];
    return { down, across, expected: expectedComponent(problem, down, across) };
  });
  // Random cells grow as √sweeps, and are rounded in each sweep. The sines lose accuracy along a line.
  const slack = 4 * (epsilonOf(dtype) + epsilonOf('f64') * (rows + cols)) * (sweeps + 2) ** 1.5;
  return (answer) => {
    checkBoundary(problem, answer);
    for (const { down, across, expected } of modes) {
      const found = component(down, across, answer);
      if (!(Math.abs(found - expected) <= slack))
        throw new Error(`wrong result: a checksum is ${found}, not ${expected}`);
    }
    return {};
  };
}
