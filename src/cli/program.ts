/** Declares the commands and their options. The work of each is imported when it is run. */
import { createRequire } from 'node:module';
import { Command, InvalidArgumentError, Option } from 'commander';
import { BACKEND_CHOICES } from '../api/devices.js';
import { ENDINGS, FORMATS } from '../io/endings.js';
import { PRECONDITIONER_NAMES } from '../preconditioners/table.js';
import { METHOD_NAMES, ORDERINGS } from '../solvers/table.js';
import { addBenchCommand } from './bench/index.js';
import { settingOptions } from './choices.js';
import { columnList } from './files.js';
import { OVERVIEW } from './overview.js';
import { printError } from './terminal.js';
import { byteCount, count, numberFrom, positiveCount, real, scalar } from './values.js';

function choice(flags: string, description: string, choices: readonly string[], preset?: string): Option {
  const option = new Option(flags, description).choices(choices);
  return preset === undefined ? option : option.default(preset);
}

const MATRIX = 'a file, - for standard input, or a gallery name such as laplacian2d:512';
const OUTPUT = 'a file whose ending tells the format, or - for standard output';

function formatOption(...pictures: string[]): Option {
  const names = [...pictures, ...ENDINGS].join(', ');
  const option = new Option('--format <name>', `of the output, if not its ending: ${names}; add .gz to pack data`);
  return option.argParser((name) => {
    if ([...pictures, ...FORMATS].includes(name)) return name;
    throw new InvalidArgumentError(`It must be one of ${names}.`);
  });
}

/** `--out` and `--format`. `pictures` are formats besides those for data. */
function withOutput(command: Command, what: string, ...pictures: string[]): Command {
  return command.option('--out <file>', `write ${what}: ${OUTPUT}`).addOption(formatOption(...pictures));
}

function withDevice(command: Command): Command {
  return command
    .addOption(choice('--backend <name>', 'where to run', BACKEND_CHOICES, 'auto'))
    .option(
      '--threads <n>',
      'threads of the CPU back end (default: one for each core, or for each rank)',
      positiveCount,
    );
}

function withInput(command: Command, dtypes = ['f32', 'f64', 'c64', 'c128']): Command {
  return command
    .addOption(choice('--dtype <type>', "scalar type, if not the input's own", dtypes))
    .option('--seed <n>', 'seed of generated matrices and vectors (default: 1)', count)
    .option('--max-bytes <size>', 'refuse input that is larger when unpacked or in memory (default: 4GiB)', byteCount)
    .addOption(choice('--as <kind>', 'what a text of bare numbers is', ['triplets', 'abaqus', 'table']))
    .option('--name <variable>', 'the variable of a .mat file; FILE:NAME does the same for any input')
    .option('--header', 'a table has a heading')
    .option('--no-header', 'a table has none')
    .option(
      '--column <columns>',
      'the columns of a table, by heading or from 0, as in load or 1,2; or FILE:COLUMNS',
      (text, earlier: (string | number)[] = []) => [...earlier, ...columnList(text)],
    );
}

function finish(command: Command, examples: readonly string[]): void {
  command
    .option('--json', 'print the result as JSON')
    .addHelpText('after', `\nExamples:\n${examples.map((example) => `  sparsolve ${example}`).join('\n')}`)
    .action(async () => {
      const { run } = await import(new URL(`./commands/${command.name()}.js`, import.meta.url).href);
      await run(...command.processedArgs, { ...command.opts(), matrix: command.processedArgs[0] });
    });
}

function addSolve(program: Command): void {
  const command = program
    .command('solve')
    .description(
      'Solve Ax = b, by least squares if A is not square. Exits with 0 if it is solved, 1 if not, and 2 on bad input.',
    )
    .argument('<matrix>', MATRIX)
    .option(
      '--rhs <file|ones|random>',
      "the right-hand side b (default: that of the matrix's file, or else A times ones)",
    )
    .addOption(choice('--method <name>', 'an iterative or a direct method', ['auto', ...METHOD_NAMES], 'auto'))
    .addOption(choice('--preconditioner <name>', 'preconditioner', ['auto', ...PRECONDITIONER_NAMES], 'auto'))
    .addOption(choice('--ordering <name>', 'direct methods: the order of elimination (default: auto)', ORDERINGS));
  for (const option of settingOptions()) command.addOption(option);
  command
    .option('--fixed <file>', 'hold unknowns: a column of their rows, from 0, and one of their values (default: zeros)')
    .option(
      '--null-space [file]',
      'of a symmetric A: its vectors as columns (default: a constant for each free component)',
    )
    .option('--damp <d>', 'least squares: also minimize d^2 |x|^2', numberFrom(0))
    .option('--rtol <r>', 'tolerance relative to |b| (default: 1e-8, or 1e-5 in single precision)', numberFrom(0))
    .option('--atol <a>', 'absolute tolerance (default: 0)', numberFrom(0))
    .option('--max-iterations <n>', 'most iterations (default: 10 for each row, from 1000 to 100000)', count)
    .option('--mpi', 'split the rows among the ranks that mpirun or srun has started')
    .option('--repeat <n>', 'solve n times and report the median time', positiveCount)
    .option('--plot <file.svg>', 'draw the history of the residual');
  finish(withInput(withDevice(withOutput(command, 'x'))), [
    'solve laplacian2d:512',
    'solve stiffness.mtx.gz --rhs load.csv --out x.npy',
    'solve diffusion3d:64 --rhs random --rtol 1e-10 --plot history.svg',
    'solve convection2d:256 --method gmres --restart 50 --preconditioner ilu0',
    'solve elasticity3d:24 --preconditioner amg --block-size 3',
    'solve beam.npz --rhs load.npy --coordinates nodes.csv',
    'solve stokes3d:32 --preconditioner schur',
    'solve mesh2d:300 --method cholesky --ordering nested-dissection',
    'solve circuit.mtx --preconditioner lu --drop-tolerance 1e-6',
    'solve laplacian2d:8 --out - --format csv',
    'solve A.npz --backend cuda --repeat 5 --json',
  ]);
}

function addEigs(program: Command): void {
  const command = program
    .command('eigs')
    .description(
      'Find eigenpairs of Av = lambda Mv for a Hermitian A. Exits with 0 if they converge, 1 if not, and 2 on bad input.',
    )
    .argument('<matrix>', MATRIX)
    .option(
      '--mass <matrix>',
      'M, or a column of lumped masses; frequencies are then printed too (default: the identity)',
    )
    .option('-k, --count <n>', 'how many pairs (default: 6)', positiveCount)
    .option('--near <value>', 'the eigenvalues nearest to this one, in place of the smallest', real)
    .addOption(new Option('--largest', 'the largest eigenvalues, in place of the smallest').conflicts('near'))
    .option('--fixed <file>', 'hold unknowns at zero: a column of their rows, from 0')
    .option(
      '--rtol <r>',
      'tolerance relative to |lambda Mv| (default: 1e-8, or 1e-5 in single precision)',
      numberFrom(0),
    )
    .option('--max-iterations <n>', 'most steps (default: 10 for each row, from 1000 to 100000)', count);
  finish(withInput(withDevice(withOutput(command, 'the vectors, as columns'))), [
    'eigs K.mtx --mass M.mtx -k 10 --out modes.npy',
    'eigs laplacian2d:100 -k 4 --near 1.5',
    'eigs mesh2d:100 --largest --json',
  ]);
}

function addMultiply(program: Command): void {
  const command = program
    .command('multiply')
    .description('Compute alpha A x + beta y. A file for x may hold several columns.')
    .argument('<matrix>', MATRIX)
    .option('--x <file|ones|random>', 'the vector to multiply', 'ones')
    .option('--y <file|ones|random>', 'the vector to add, which a nonzero beta needs')
    .option('--alpha <a>', 'a number, or RE,IM (default: 1)', scalar)
    .option('--beta <b>', 'a number, or RE,IM (default: 1 with --y, else 0)', scalar)
    .option('--transpose', 'multiply by the transpose of A')
    .addOption(new Option('--conjugate', 'multiply by the conjugate transpose of A').conflicts('transpose'))
    .option('--block-size <d>', 'multiply in d x d blocks, which must divide the shape', positiveCount)
    .option('--mask <rows>', 'compute only these block rows, from 0, as in 0,3,4', (text) => text.split(',').map(count))
    .option('--repeat <n>', 'multiply n times and report the median time', positiveCount);
  finish(withInput(withDevice(withOutput(command, 'the result'))), [
    'multiply A.mtx --x x.npy --out y.npy',
    'multiply A.npz --x x.csv --y y.csv --alpha -1 --transpose',
    'multiply elasticity3d:16 --block-size 3 --x random --repeat 20',
  ]);
}

function addRelax(program: Command): void {
  const command = program
    .command('relax')
    .description('Sweep a grid with weighted Jacobi. Without --x, its top edge is held at 1 and the rest starts at 0.')
    .option('--rows <n>', 'rows of the grid (default: those of a file, or 256)', positiveCount)
    .option('--cols <n>', 'columns of the grid (default: those of a file, or as many as rows)', positiveCount)
    .option('--x <file|ones|random>', 'the grid to start from, with its boundary values')
    .option('--rhs <file|ones|random>', 'the source term (default: zeros)')
    .option('--sweeps <n>', 'how many sweeps', count, 1000)
    .option('--omega <w>', 'the weight', real, 0.8)
    .addOption(
      choice('--kernel <name>', 'one sweep for each pass over memory, or several', ['simple', 'fused'], 'fused'),
    );
  finish(withInput(withDevice(withOutput(command, 'the field', 'png')), ['f32', 'f64']), [
    'relax --rows 200 --cols 300 --sweeps 20000 --out field.png',
    'relax --x start.npy --rhs source.npy --omega 1 --out field.npy',
  ]);
}

function addFileCommands(program: Command): void {
  const info = program
    .command('info')
    .description('Show the shape, symmetry, diagonal and row lengths of a matrix, and its layout and first solver.')
    .argument('<matrix>', MATRIX)
    .option('--spy <file.png>', 'draw where the entries are')
    .option('--dofs <file.csv>', "write each row's node and degree of freedom, from a file of Abaqus");
  finish(withInput(withDevice(info)), ['info bcsstk18.tar.gz', 'info mesh2d:64 --spy pattern.png --json']);

  const convert = program
    .command('convert')
    .description('Write a matrix or a vector in another format. Values keep their bits, unless --dtype narrows them.')
    .argument('<input>', MATRIX)
    .argument('<output>', OUTPUT)
    .addOption(formatOption());
  finish(withInput(convert), ['convert arc130.rua A.npz', 'convert laplacian3d:32 A.mtx.gz', 'convert b.csv b.npy']);
}

/** The parser. It throws where commander would exit. */
export function createProgram(): Command {
  const program = new Command('sparsolve')
    .version(createRequire(import.meta.url)('sparsolve/package.json').version)
    .exitOverride()
    .configureOutput({
      outputError: (text) =>
        printError(
          text
            .replace(/^error: /, '')
            .trim()
            .replace('\n(Did', ' (Did'),
        ),
    });
  program.helpInformation = (): string => OVERVIEW;
  addSolve(program);
  addEigs(program);
  addMultiply(program);
  addRelax(program);
  addFileCommands(program);
  addBenchCommand(program);
  const devices = program.command('devices').description('List the GPUs and the CPU, and why any cannot be used.');
  finish(devices, ['devices', 'devices --json']);
  return program;
}
