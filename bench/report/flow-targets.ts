/** The targets of multigrid on solids and on saddle points. */
import { type FlowFacts, GROWING, MILLION } from '../suites/solids-and-flow.js';
import { timed } from './results.js';
import { type Cases, cases, type Measure, type Target } from './verdicts.js';

function named(words: string, names: string[]): Cases {
  return [words, names.length, cases('cpu', ['solids-and-flow'], (m) => names.includes(m.case))];
}

function million(words: string, backend: string): Cases {
  return [`No options, ${words}, ${MILLION}`, 1, cases(backend, ['stokes'], (m) => m.case === MILLION)];
}

function fact(words: string, of: (facts: FlowFacts & { readonly ms: number }) => number | undefined): Measure {
  return [
    words,
    (m) => {
      const facts = timed<FlowFacts>(m, 'sparsolve');
      return facts && of(facts);
    },
  ];
}

const ITERATIONS = fact('iterations', ({ iterations }) => iterations);
const ERROR = fact('error in x', ({ error }) => error);
const LARGER = Object.keys(GROWING).map((name) => `4×${name}`);

export const FLOW_TARGETS: readonly Target[] = [
  [named('beam3d with its coordinates', ['beam3d']), ITERATIONS, ['most', 80]],
  [named('stokes2d and darcy2d with schur', ['stokes2d', 'darcy2d']), ITERATIONS, ['most', 150]],
  [
    named('Those three at four times the size', LARGER),
    fact('growth of the iterations', ({ growth }) => growth),
    ['most', 1.5],
  ],
  [million('CPU', 'cpu'), ERROR, ['most', 1e-4]],
  [million('CUDA', 'cuda'), ERROR, ['most', 1e-4]],
  [million('CUDA', 'cuda'), fact('seconds', ({ ms }) => ms / 1000), ['most', 3]],
];
