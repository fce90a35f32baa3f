/** The kernels that each kind of work nearly always needs, the slowest to compile first. Any other is compiled on its first use. */
import type { KernelGroup } from './compiler.js';

function groupEach(family: string, ...names: string[]): KernelGroup[] {
  return names.map((name) => [family, name]);
}

export const FOR_LAYOUTS: readonly KernelGroup[] = [
  ['survey', 'surveyRows', 'classifyDiagonals', 'buildDiagonals', 'buildJagged'],
];

export const FOR_SOLVES: readonly KernelGroup[] = [
  ...FOR_LAYOUTS,
  ...groupEach('entries', 'survey', 'compareMirrors', 'sizes', 'residual', 'inverseDiagonal'),
  ...groupEach('vector', 'combine', 'norm2', 'normInf', 'advance', 'fill', 'scalars'),
];

export const FOR_MULTIGRID: readonly KernelGroup[] = [
  ['strength', 'weighRows', 'smoothRows', 'scaleRows', 'linkRows'],
  ...groupEach('jagged', 'jagged16Long', 'jagged32Long', 'jagged32Short'),
  ['multiply', 'fillProduct', 'countProduct'],
  ['aggregate', 'orthonormalize', 'layTentative', 'numberAggregates', 'markMembers'],
  ['aggregate', 'joinRoots', 'decideRoots', 'findRoots', 'spreadKeys', 'seedKeys'],
  ['vector', 'multiply'],
  ['invert', 'invert'],
  ['small', 'chain', 'teams'],
  ['rearrange', 'scatterColumns', 'sortRows', 'countColumns'],
  ['scan', 'scanSpans', 'sumSpans'],
];

export const FOR_FACTORS: readonly KernelGroup[] = [
  ...groupEach('eliminate', 'solvePanel', 'factorDiagonal'),
  ['substitute', 'sweepBackward', 'loadVectors'],
  ['substitute', 'sweepForward', 'storeVectors'],
  ['assemble', 'assemble', 'scaleEntries', 'scaleDiagonal', 'linkRows'],
];
