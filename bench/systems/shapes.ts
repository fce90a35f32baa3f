/** Definite matrices with next to no fill, on which a careless ordering or tree takes quadratic time. */
import { type CsrMatrix, fromTriplets } from '#built/index.js';
import { type SystemSource, withKnownSolution } from './system.js';

/** The identity plus the Laplacian of a forest. Node i hangs from `parentOf(i)`, unless that is negative. */
function forest(rows: number, parentOf: (i: number) => number): CsrMatrix {
  const [rowIdx, colIdx, values]: number[][] = [[], [], []];
  for (let i = 0; i < rows; i++) {
    const parent = parentOf(i);
    rowIdx.push(i);
    colIdx.push(i);
    values.push(1);
    if (parent < 0) continue;
    rowIdx.push(i, parent, i, parent);
    colIdx.push(i, parent, parent, i);
    values.push(1, 1, -1, -1);
  }
  return fromTriplets({ rows, cols: rows, rowIdx, colIdx, values });
}

const MATRICES = {
  '1 by 1': () => forest(1, () => -1),
  diagonal: () => forest(1_000_000, () => -1),
  chain: () => forest(1_000_000, (i) => i - 1),
  '20,000 components': () => forest(200_000, (i) => (i % 10 === 0 ? -1 : i - 1)),
  'dense row': () => forest(200_000, (i) => (i === 0 ? -1 : 0)),
};

export const SHAPES = Object.entries(MATRICES).map(
  ([name, make]): SystemSource => ({ name, dtype: 'f64', load: async () => withKnownSolution(make()) }),
);
