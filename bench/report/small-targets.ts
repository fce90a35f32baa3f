/** The targets of first runs and small jobs. */
import { STANDARD_SYSTEMS } from '#built/cli/bench/cg.js';
import { FIRST_RUNS } from '../suites/first-runs.js';
import { against, type Cases, cases, type Target } from './verdicts.js';

function timeOver(words: string, name: string, peer: string, most: number): Target {
  const [, speedIn] = against([peer]);
  return [
    [words, 1, cases('cpu', ['first-runs'], (m) => m.case === name)],
    [
      `time over ${peer}`,
      (m) => {
        const speed = speedIn(m);
        return speed && 1 / speed;
      },
    ],
    ['most', most],
  ];
}

const WHOLE_CG: Cases = [
  'CPU CG with set-up, 1 thread',
  STANDARD_SYSTEMS.length,
  cases('cpu', ['cg-small'], (m) => m.dtype === 'f64'),
];
const EIGEN = against(['Eigen'], 'sparsolve+copy');

export const SMALL_TARGETS: readonly Target[] = [
  timeOver('A process that solves mesh2d:20', FIRST_RUNS.process, 'node -e 0', 2),
  timeOver('The same without NODE_ variables', FIRST_RUNS.bareProcess, 'node -e 0', 2),
  timeOver('multiply on 5,000 rows', FIRST_RUNS.multiply, 'JS loop', 1.5),
  timeOver('A 4 × 4 solve', FIRST_RUNS.solve, 'JS loop', 1),
  [WHOLE_CG, EIGEN, ['geometric mean', 2]],
  [WHOLE_CG, EIGEN, ['least', 0.8]],
];
