import { writeMatrix, writeVector } from '../../io/index.js';
import { entriesOf } from '../../matrix/pattern.js';
import { describeMatrix, type InputOptions, loadMatrix } from '../inputs.js';
import { checkOutputs, type OutputOptions, saveData } from '../outputs.js';
import { type ReportOptions, report } from '../report.js';

/** `sparsolve convert`. */
export async function run(
  input: string,
  output: string,
  flags: InputOptions & OutputOptions & ReportOptions,
): Promise<void> {
  const options = { ...flags, out: output };
  await checkOutputs([input], options);
  const A = await loadMatrix(input, options);
  const { rows, cols, dtype } = A;
  const write = A.format === 'dense' && cols === 1 ? writeVector : writeMatrix;
  const written = await saveData(options, (to, how) => write(to, A, { ...how, maxBytes: options.maxBytes }));
  report(options, { input, output, rows, cols, nnz: entriesOf(A), dtype }, [
    ['read', describeMatrix(input, A)],
    ['wrote', written],
  ]);
}
