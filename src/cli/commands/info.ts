import { type PredictedFactors, plannedChoice } from '../../api/planned.js';
import { type BackendSettings, withSharedDevice } from '../../api/shared.js';
import { formatBytes } from '../../io/limits.js';
import type { Labels } from '../../io/reading.js';
import { toCsr } from '../../matrix/convert.js';
import { SparsolveError } from '../../matrix/errors.js';
import { choiceText } from '../choices.js';
import { describeMatrix, type InputOptions, loadMatrix } from '../inputs.js';
import { checkOutputs, saveBytes } from '../outputs.js';
import { checkPrecision, withPrecision } from '../precision.js';
import { preflight } from '../preflight.js';
import { progress } from '../progress.js';
import { counted, grouped, type ReportOptions, report, rounded } from '../report.js';
import {
  type DiagonalFacts,
  diagonalOf,
  entryFactsOf,
  rowLengthsOf,
  type SymmetryFacts,
  symmetryOf,
} from '../statistics.js';

interface Options extends InputOptions, ReportOptions, BackendSettings {
  readonly spy?: string;
  readonly dofs?: string;
}

function symmetryText({ symmetry, symmetricPattern, asymmetry }: SymmetryFacts): string {
  if (symmetry !== 'general') return symmetry;
  if (asymmetry === undefined) return 'none: not square';
  const pattern = symmetricPattern ? 'only of the pattern' : 'none';
  return `${pattern}; mirrored entries differ by up to ${rounded(asymmetry)} of the largest entry`;
}

function diagonalText({ dominantRows, ...signs }: DiagonalFacts): string {
  const kinds = Object.entries(signs).filter(([, count]) => count > 0);
  const listed = kinds.map(([kind, count]) => `${grouped(count)} ${kind === 'other' ? 'complex or NaN' : kind}`);
  return `${listed.join(', ') || 'empty'}; dominant in ${counted(dominantRows, 'row')}`;
}

function factorsText({ method, ordering, nnz, flops, bytes }: PredictedFactors): string {
  return `${method} by ${ordering}: ${grouped(nnz)} entries, ${rounded(flops)} flops, ${formatBytes(bytes)}`;
}

async function saveLabels(path: string, argument: string, { nodes, dofs }: Labels): Promise<void> {
  if (!nodes || !dofs) {
    throw new SparsolveError(
      'invalid-value',
      `--dofs needs Abaqus's format MATRIX INPUT, but ${argument} names no nodes`,
    );
  }
  const rows = Array.from(nodes, (node, row) => `${node},${dofs[row]}\n`);
  await saveBytes(path, new TextEncoder().encode(`node,dof\n${rows.join('')}`));
}

/** `sparsolve info`. */
export async function run(argument: string, options: Options): Promise<void> {
  const { spy } = options;
  await checkOutputs([argument], {}, [spy, '.png'], [options.dofs, '.csv']);
  const typed = withPrecision(options, argument);
  await preflight(argument, typed, 0);
  const given = await loadMatrix(argument, typed);
  if (options.dofs !== undefined) await saveLabels(options.dofs, argument, given);
  checkPrecision(options, given.dtype);
  progress.announce('examining the matrix');
  const { nnz, ...resident } = await withSharedDevice(
    options,
    { worthAGpu: true, dtype: given.dtype },
    async (device) => {
      using matrix = await device.matrix(given);
      const { nnz, layout, bytes, workspaceBytes } = matrix;
      return { nnz, backend: device.backend, layout, bytes, workspaceBytes };
    },
  );
  const [{ rows, cols, dtype, format }, { layout, bytes, workspaceBytes }] = [given, resident];
  const A = toCsr(given);
  const [symmetry, diagonal, rowLengths, entries] = [symmetryOf(A), diagonalOf(A), rowLengthsOf(A), entryFactsOf(A)];
  // A solve refuses values that are not finite.
  const { backend, threads } = options;
  const plan = entries.nonFinite > 0 ? undefined : await plannedChoice(given, { backend, threads }, true);
  const [choice, factors] = [plan && { method: plan.method, preconditioner: plan.preconditioner }, plan?.factors];
  if (spy !== undefined) await saveBytes(spy, (await import('../pictures/spy.js')).spyPicture(A));

  const { min, mean, max, empty } = rowLengths;
  const notFinite = entries.nonFinite > 0 ? `, ${grouped(entries.nonFinite)} not finite` : '';
  const facts = { rows, cols, nnz, dtype, format, ...symmetry, diagonal, rowLengths, ...entries, ...resident };
  report(options, { ...facts, factors, firstChoice: choice, reason: plan?.reason }, [
    ['matrix', `${describeMatrix(argument, given)}, ${format}`],
    [
      'b',
      given.rhs instanceof SparsolveError ? given.rhs.message : given.rhs && `the right-hand side ${given.rhs.name}`,
    ],
    ['symmetry', symmetryText(symmetry)],
    ['diagonal', diagonalText(diagonal)],
    ['row lengths', `${grouped(min)} to ${grouped(max)}, mean ${rounded(mean)}; ${counted(empty, 'empty row')}`],
    ['bandwidth', grouped(entries.bandwidth)],
    [
      'values',
      `Frobenius norm ${rounded(entries.frobeniusNorm)}, ${counted(entries.storedZeros, 'stored zero')}${notFinite}`,
    ],
    ['layout', `${layout} on ${resident.backend}, ${formatBytes(bytes + workspaceBytes)}`],
    ['factors', factors && factorsText(factors)],
    ['first choice', choice && choiceText(choice)],
    ['reason', plan?.reason],
    ['wrote', spy],
    ['wrote', options.dofs],
  ]);
}
