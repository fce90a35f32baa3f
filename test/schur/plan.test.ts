/** Where `auto` starts on large saddle points, from the counts of systems that were timed on a GPU. Nothing is solved. */
import { expect, test } from 'vitest';
import { planAttempts } from '../../dist/auto/plan.js';
import { CPU } from '../../dist/backends/cpu/traits.js';
import { CUDA } from '../../dist/backends/cuda/traits.js';
import { gallery } from '../../dist/index.js';
import { atOnce } from '../../dist/matrix/steps.js';
import { surveyRows } from '../../dist/system/survey.js';

const SMALL = gallery('stokes3d:8');
const SURVEY = atOnce(surveyRows({ block: SMALL }));

function firstChoice(main, rows: number, nnz: number, prediction, isHermitian: boolean): string {
  const times = rows / SMALL.rows;
  const counts = ['positiveDiagonals', 'zeroDiagonals', 'balancedRows', 'offDiagonal', 'excess', 'excessSquares'];
  const scaled = Object.fromEntries(counts.map((name) => [name, times * SURVEY[name]]));
  const survey = { ...SURVEY, ...scaled, lengthSquares: nnz ** 2 / rows };
  const shape = { rows, cols: rows, nnz, dtype: 'f64' };
  const facts = { shape, survey, prediction, isHermitian, settings: { expectedSolves: 1 } };
  const [{ method, preconditioner }] = planAttempts({ ...facts, main, host: CPU, mayUseHost: false });
  return `${method}+${preconditioner.type}`;
}

test.each([
  ['Stokes flow in 2D', 290_611, 5.39e6, { entries: 3.5e7, flops: 1.3e10, diameter: 361 }, true, 'direct+none'],
  ['Oseen flow in 2D', 293_853, 5.4e6, { entries: 3.5e7, flops: 1.3e10, diameter: 361 }, false, 'direct+none'],
  ['Darcy flow in 2D', 338_000, 1.82e6, { entries: 3.7e6, flops: 3.3e8, diameter: 674 }, true, 'direct+none'],
  ['Stokes flow in 3D', 1_000_188, 8.16e6, { entries: 1e9, flops: 6.4e12, diameter: 187 }, true, 'gmres+schur'],
])('%s starts with the quicker choice, on a GPU and on the CPU', (_, rows, nnz, prediction, isHermitian, expected) => {
  for (const main of [CUDA, CPU]) expect(firstChoice(main, rows, nnz, prediction, isHermitian)).toBe(expected);
});
