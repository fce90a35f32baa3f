/** `npm run bench`: our kernels and solvers beside their peers, and each figure beside its target. */
import { Argument, Command, Option } from 'commander';
import { messageOf } from '#built/cli/bench/compare.js';
import { positiveCount, real } from '#built/cli/values.js';
import { runComparisons } from './comparisons.js';
import { publish } from './report/pages.js';
import { COMPARISONS, STANDALONES } from './suites.js';

const HELP = `
Suites:
${[...COMPARISONS].map(([name, { title }]) => `  ${name.padEnd(16)}${title}`).join('\n')}

Environment:
  SPARSOLVE_MATRICES         the folder of real matrices, with their expected.json
  SPARSOLVE_LARGE_MATRICES   the folder of large real matrices, as .mtx.gz
  SPARSOLVE_PYTHON           a Python with SciPy, petsc4py, scikit-fem and scikit-sparse 0.5, with OpenBLAS and MUMPS
                             under its prefix, and with CuPy for CUDA (default: python3)
  SPARSOLVE_EIGEN_INCLUDE    Eigen's headers (default: /usr/include/eigen3)
  SPARSOLVE_CUDA_INCLUDE     folders with the headers of cuSPARSE, cuBLAS and cuDSS, if the toolkit lacks them
  SPARSOLVE_CUDA_LIBS        folders with those libraries`;

const collect = (value: string, earlier: string[] = []): string[] => [...earlier, value];

// A figure must not depend on what happens to be installed. The contender that has OpenBLAS names it.
process.env.SPARSOLVE_BLAS = 'none';

const program = new Command('npm run bench --')
  .description('Times sparsolve beside its peers. Exits with 1 if any result is wrong or a case fails.')
  .enablePositionalOptions()
  .addArgument(new Argument('[suites...]', 'default: all').choices([...COMPARISONS.keys()]))
  .addOption(new Option('--backend <name>', 'default: each that is present').choices(['cuda', 'cpu']))
  .addOption(new Option('--dtype <type>', "default: the suite's own").choices(['f32', 'f64']))
  .option('--case <name>', 'only the cases whose names start so; may be repeated', collect)
  .option('--scale <factor>', 'the size of the finite-element systems', real, 1)
  .option('--repeat <n>', 'timed samples of each case (default: 5, or fewer of a slow one)', positiveCount)
  .option('--out <file>', 'the JSON to write', 'build/bench/results.json')
  .option('--from <file>', 'earlier results to include, with only the suites named run anew; may be repeated', collect)
  .addHelpText('after', HELP)
  .action(runComparisons);

for (const [name, suite] of STANDALONES) {
  suite.addOptions(program.command(name).description(suite.title)).action((options) => suite.run(options as never));
}
program
  .command('pages')
  .description(
    'Publish results: merge them into bench/results, and rewrite its tables, the chart and the figures of the docs',
  )
  .argument('[files...]', 'JSON that any suites have written')
  .action((files: string[]) => publish(files));

await program.parseAsync().catch((error: unknown) => {
  console.error(`error: ${messageOf(error)}`);
  process.exitCode = 2;
});
