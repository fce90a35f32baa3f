/** Multigrid on a grid, and on the same grid with one node that is joined to all others. */
import type { Source } from '#built/cli/bench/inputs.js';
import { add, type CsrMatrix, fromTriplets, gallery } from '#built/index.js';
import { benchmarkOf, type Comparison } from '../suite.js';
import { cells, convergedCase, setUpAndSolve } from './multigrid.js';

const GRID = 'diffusion2d:1000';

/** The weights of the joins, beside the grid's own of about 1. */
const JOINS = { weak: 1e-4, strong: 1 };

function withHub(A: CsrMatrix, weight: number): CsrMatrix {
  const { rows, cols } = A;
  const [rowIdx, colIdx, values] = [new Int32Array(4 * rows), new Int32Array(4 * rows), new Float64Array(4 * rows)];
  for (let i = 1; i < rows; i++) {
    rowIdx.set([0, i, i, 0], 4 * i);
    colIdx.set([i, 0, i, 0], 4 * i);
    values.set([-weight, -weight, weight, weight], 4 * i);
  }
  return add(A, fromTriplets({ rows, cols, rowIdx, colIdx, values }));
}

const SOURCES: Source[] = [
  { name: GRID, dtype: 'f64', load: async () => gallery(GRID) },
  ...Object.entries(JOINS).map(([kind, weight]): Source => {
    return { name: `with a ${kind} dense row`, dtype: 'f64', load: async () => withHub(gallery(GRID), weight) };
  }),
];

export const multigridDenseRow: Comparison = {
  title: 'CG with multigrid, without a dense row and with one',
  libraries: { cuda: [] },
  benchmarks: ({ device }) => SOURCES.map((source) => benchmarkOf(convergedCase(source), [setUpAndSolve(device)])),
  cells,
};
