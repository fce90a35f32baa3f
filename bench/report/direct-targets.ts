/** The targets of the direct solvers, and of `auto`. */

import { OTHER_FAMILIES, REGULAR_FAMILIES } from '../suites/auto-gallery.js';
import { errorBound, fillRatio } from '../suites/direct.js';
import { CUDSS_SYSTEMS } from '../suites/direct-cuda.js';
import { type AbortFacts, LARGEST, type MemoryFacts } from '../suites/direct-limits.js';
import type { SuiteName } from '../suites.js';
import { FINITE_ELEMENTS } from '../systems/collections.js';
import type { OneCallFacts } from '../systems/one-call.js';
import { SHAPES } from '../systems/shapes.js';
import type { SolveFacts } from '../systems/system.js';
import { type Measurement, timed } from './results.js';
import { against, type Cases, cases, type Measure, type Target } from './verdicts.js';

const COUNTS = { finiteElements: Object.keys(FINITE_ELEMENTS).length, large: 7, definite: 10, aborted: 6, hard: 19 };

const isGenerated = (m: Measurement): boolean => m.case in FINITE_ELEMENTS;

function generated(words: string, suite: SuiteName): Cases {
  return [`${words}, finite elements`, COUNTS.finiteElements, cases('cpu', [suite], isGenerated)];
}

function large(words: string, suite: SuiteName): Cases {
  return [`${words}, large matrices`, COUNTS.large, cases('cpu', [suite], (m) => !isGenerated(m))];
}

function bothSets(words: string, suite: SuiteName): Cases {
  return [`${words}, both sets`, COUNTS.finiteElements + COUNTS.large, cases('cpu', [suite])];
}

const SUITESPARSE = against(['SuiteSparse']);

function errorShare(words: string, mode: Parameters<typeof errorBound>[1]): Measure {
  const share = (m: Measurement): number | undefined => {
    const [error, bound] = [timed<SolveFacts>(m, 'sparsolve')?.error, errorBound(m, mode)];
    return error === undefined || bound === undefined ? undefined : error / bound;
  };
  return [`error over ${words} or 100 × the peer's`, share];
}

function timeShare(peer: string, factor: number, ms: number): Measure {
  const share = (m: Measurement): number | undefined => {
    const [ours, theirs] = [timed(m, 'sparsolve'), timed(m, peer)];
    return ours && theirs && ours.ms / (factor * theirs.ms + ms);
  };
  return [`time over ${factor} × ${peer} + ${ms} ms`, share];
}

const PEAK: Measure = ['peak over 1.6 × factors + 3 × CSR', (m) => timed<MemoryFacts>(m, 'sparsolve')?.peakShare];

const PEAK_GIB: Measure = [
  'peak in GiB',
  (m) => {
    const bytes = timed<MemoryFacts>(m, 'sparsolve')?.peakBytes;
    return bytes && bytes / 2 ** 30;
  },
];

const TWO_LARGEST: Cases = [
  `Direct, ${LARGEST.join(' and ')}`,
  LARGEST.length,
  cases('cpu', ['direct-memory'], (m) => LARGEST.includes(m.case)),
];

const DEFINITE: Cases = [
  'Direct, definite systems',
  COUNTS.definite,
  cases('cpu', ['direct-again'], (m) => timed<SolveFacts>(m, 'SuiteSparse')?.method === 'CHOLMOD'),
];

function aborts(words: string, contender: string): Target {
  return [
    [`Direct on ${words}`, COUNTS.aborted, cases('cpu', ['direct-aborts'])],
    ['ms until an abort takes effect', (m) => timed<AbortFacts>(m, contender)?.abortMs],
    ['most', 100],
  ];
}

function onGpu(words: string): Cases {
  return [`${words}, CUDA`, CUDSS_SYSTEMS, cases('cuda', ['direct-cuda'], (m) => m.dtype === 'f64')];
}

const HELMHOLTZ: Target = [
  ['No options, CUDA, helmholtz2d', 1, cases('cuda', ['direct-cuda'], (m) => m.case === 'helmholtz2d')],
  ['ms', (m) => timed(m, 'sparsolve-auto')?.ms],
  ['most', 2000],
];

export const DIRECT_TARGETS: readonly Target[] = [
  [generated('Direct', 'direct'), SUITESPARSE, ['geometric mean', 1]],
  [generated('Direct with OpenBLAS', 'direct'), against(['SuiteSparse'], 'sparsolve-blas'), ['geometric mean', 1.3]],
  [generated('Direct on two threads', 'direct'), against(['SuiteSparse'], 'sparsolve-2t'), ['geometric mean', 1.5]],
  [large('Direct', 'direct'), SUITESPARSE, ['geometric mean', 0.8]],
  [bothSets('Direct', 'direct'), errorShare('1e-9', 'direct'), ['most', 1]],
  [generated('A further solve', 'direct-again'), SUITESPARSE, ['geometric mean', 1]],
  [generated('16 solves at once', 'direct-again'), against(['SuiteSparse+16'], 'sparsolve+16'), ['geometric mean', 1]],
  [DEFINITE, ["entries of L over CHOLMOD's", fillRatio], ['geometric mean', 1.2, '≤']],
  [generated('Direct', 'direct-memory'), PEAK, ['most', 1]],
  [TWO_LARGEST, PEAK, ['most', 1]],
  [TWO_LARGEST, PEAK_GIB, ['most', 4]],
  [['Direct, odd shapes', SHAPES.length, cases('cpu', ['direct-shapes'])], timeShare('SuiteSparse', 3, 5), ['most', 1]],
  aborts('one thread', 'sparsolve'),
  aborts('two threads', 'sparsolve-2t'),
  [onGpu('Direct'), against(['cuDSS']), ['geometric mean', 2]],
  [onGpu('New values'), against(['cuDSS+update'], 'sparsolve+update'), ['geometric mean', 0.7]],
  [onGpu('A further solve'), against(['cuDSS+solve'], 'sparsolve+solve'), ['geometric mean', 0.7]],
  [onGpu('No options'), against(['cuDSS'], 'sparsolve-auto'), ['least', 1]],
  HELMHOLTZ,
];

function seconds(words: string, of: (ours: { ms: number } & OneCallFacts) => number): Measure {
  return [
    words,
    (m) => {
      const ours = timed<OneCallFacts>(m, 'sparsolve');
      return ours && of(ours) / 1000;
    },
  ];
}

export const SECONDS = seconds('seconds, first call too', ({ ms, firstMs = 0 }) => Math.max(ms, firstMs));

/** Where every named choice was cut off, the best of them takes longer than `auto`, whose own time stands in for it. */
const OVER_NAMED: Measure = [
  timeShare('named', 1.5, 5)[0],
  (m) => timeShare(timed(m, 'named') ? 'named' : 'sparsolve', 1.5, 5)[1](m),
];

function galleryTargets(backend: string): Target[] {
  return Object.entries({ regular: REGULAR_FAMILIES, singular: OTHER_FAMILIES }).map(([kind, families]) => {
    const included = cases(backend, ['auto-gallery'], (m) => m.case.split(':')[0] in families);
    const words = `No options, ${backend.toUpperCase()}, ${kind} gallery matrices`;
    return [[words, 3 * Object.keys(families).length, included], OVER_NAMED, ['most', 1]];
  });
}

export const AUTO_TARGETS: readonly Target[] = [
  [generated('No options', 'auto-systems'), SUITESPARSE, ['geometric mean', 1.2]],
  [large('No options', 'auto-systems'), SUITESPARSE, ['geometric mean', 1]],
  [bothSets('No options', 'auto-systems'), timeShare('SuiteSparse', 3, 100), ['most', 1]],
  [bothSets('No options', 'auto-systems'), errorShare('1e-4', 'auto'), ['most', 1]],
  [['No options, systems where solvers go wrong', COUNTS.hard, cases('cpu', ['auto-cases'])], SECONDS, ['most', 2]],
  [
    ['No options, CUDA, convection2d:1500', 1, cases('cuda', ['auto-gallery'], (m) => m.case === 'convection2d:1500')],
    seconds('seconds', ({ ms }) => ms),
    ['most', 0.1],
  ],
  ...galleryTargets('cpu'),
  ...galleryTargets('cuda'),
];
