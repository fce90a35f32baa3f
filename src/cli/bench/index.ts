/** Declares `sparsolve bench`. The work is imported only when a benchmark is run. */
import { type Command, Option } from 'commander';
import { BACKEND_CHOICES } from '../../api/devices.js';
import { DTYPES, type DType } from '../../matrix/dtype.js';
import { fraction, positiveCount, real } from '../values.js';

const EXAMPLES = `
Without a case of yours, each runs its standard set. A time is a median, shown only if the result is right.

Examples:
  sparsolve bench cg
  sparsolve bench spmv matrix.mtx --dtype f32 --beta 1
  sparsolve bench bsr elasticity3d:48 --block-size 3 --mask-fraction 0.5
  sparsolve bench gemv --rows 100000 --cols 500 --backend cuda
  sparsolve bench relax --rows 2048 --cols 2048 --sweeps 100 --json`;

const MATRIX = ['[matrix]', 'a file or a gallery name'] as const;

function benchmark(bench: Command, name: string, description: string, dtypes: readonly DType[] = DTYPES): Command {
  return bench
    .command(name)
    .description(description)
    .addOption(new Option('--backend <name>', 'where to run').choices(BACKEND_CHOICES))
    .addOption(new Option('--dtype <type>', 'the scalar type').choices(dtypes))
    .option('--threads <n>', 'threads of the CPU back end', positiveCount)
    .option('--repeat <n>', 'timed samples of each case (default: 5, or fewer of a slow one)', positiveCount)
    .option('--json', 'print the results as JSON');
}

function product(bench: Command, name: string, description: string): Command {
  return benchmark(bench, name, description)
    .option('--alpha <number>', 'α in y = αAx + βy', real, 1)
    .option('--beta <number>', 'β in y = αAx + βy', real, 0);
}

/** Adds `bench`, with a command for each benchmark. */
export function addBenchCommand(program: Command): void {
  const work = (): Promise<typeof import('./run.js')> => import('./run.js');
  const bench = program.command('bench').description('time solves and kernels').addHelpText('after', EXAMPLES);
  benchmark(bench, 'cg', 'conjugate gradients with Jacobi, on the GPU beside the CPU')
    .argument(...MATRIX)
    .action(async (matrix, options) => (await work()).benchCg(matrix, options));
  product(bench, 'spmv', 'the CSR product')
    .argument(...MATRIX)
    .action(async (matrix, options) => (await work()).benchSpmv(matrix, options));
  product(bench, 'bsr', 'the masked BSR product')
    .argument(...MATRIX)
    .option('--block-size <n>', 'the side of a block (default with a matrix: 3)', positiveCount)
    .addOption(new Option('--direction <order>', 'how a block is stored').choices(['row', 'column']))
    .option('--mask-fraction <share>', 'the share of block rows to compute', fraction)
    .action(async (matrix, options) => (await work()).benchBsr(matrix, options));
  product(bench, 'gemv', 'the dense product in both orders')
    .option('--rows <n>', 'rows of the matrix (default: as many as columns)', positiveCount)
    .option('--cols <n>', 'columns of the matrix (default: as many as rows)', positiveCount)
    .action(async (options) => (await work()).benchGemv(options));
  benchmark(bench, 'relax', 'weighted Jacobi sweeps, fused and one at a time', ['f32', 'f64'])
    .option('--rows <n>', 'rows of the grid (default: as many as columns)', positiveCount)
    .option('--cols <n>', 'columns of the grid (default: as many as rows)', positiveCount)
    .option('--sweeps <n>', 'sweeps in a call', positiveCount)
    .action(async (options) => (await work()).benchRelax(options));
}
