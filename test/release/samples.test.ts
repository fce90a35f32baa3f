/** Compiles and runs the samples of the README and the docs, in a project that holds the files which they name. */
import { cpSync, existsSync, mkdirSync, mkdtempSync, readFileSync, rmSync, symlinkSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { delimiter, join } from 'node:path';
import { gzipSync } from 'node:zlib';
import { packTar } from 'modern-tar';
import { afterAll, beforeAll, describe, expect, test } from 'vitest';
import { findLauncher, LOCAL_ENVIRONMENT, launchArguments } from '../../dist/bench/mpi/launch.js';
import { gallery } from '../../dist/index.js';
import { writeMatrix, writeVector } from '../../dist/io/index.js';
import { obstacleTo } from '../mpi/jobs.js';
import { describeOnly, describeStandIn } from '../support/backends.js';
import { compile, environmentOf, MANIFEST, outputOf, ROOT } from '../support/package.js';
import { describeWith } from '../support/tools.js';
import { SAMPLES } from './pages.js';

/** What a sample that is a fragment takes for granted, under a phrase that only that sample has. */
const PRELUDES = {
  'input.files': `
    import { readFileSync } from 'node:fs';
    import { readMatrix, writeMatrix } from 'sparsolve/io';
    const input = { files: [new File([readFileSync('stiffness.mtx.gz')], 'A.mtx.gz')] };
    const fetch = async (_url: string) => new Response(input.files[0]);`,
  'world.share(n)': `
    const [n, rowPtr, colIdx, values, b] = [2, [0, 2, 4], [0, 1, 0, 1], [2, -1, -1, 2], [1, 1]];`,
};

const PROGRAMS = SAMPLES.filter(({ language }) => /^(ts|js|html)$/.test(language)).map((sample, k) => ({
  ...sample,
  name: `sample-${k}`,
}));

const COMMANDS = SAMPLES.filter(({ language }) => language === 'sh').flatMap(({ place, code }) =>
  code
    .replaceAll('\\\n', '')
    .split('\n')
    .map((line) => ({ place, line: line.replace(/(^|\s+)#.*/, '').trim() }))
    .filter(({ line }) => line),
);
const commandsLike = (pattern: RegExp) => COMMANDS.filter(({ line }) => pattern.test(line));

let project: string;
let env: NodeJS.ProcessEnv;

function sourceOf({ language, code }: (typeof PROGRAMS)[number]): string {
  const body = language === 'html' ? (code.match(/<script type="module">(.*)<\/script>/s)?.[1] as string) : code;
  const prelude = Object.entries(PRELUDES).find(([phrase]) => code.includes(phrase))?.[1] ?? '';
  const check = /\bsolved\b.*\} = /.test(body) ? "if (!solved) throw new Error('not solved');" : '';
  return `${prelude}\n${body}\n${check}\nexport {};\n`;
}

async function writeInputs(): Promise<void> {
  const at = (name: string) => join(project, name);
  const A = gallery('diffusion2d:8');
  for (const name of ['stiffness.mtx.gz', 'your-matrix.mtx', 'A.npz']) await writeMatrix(at(name), A);
  for (const name of ['load.csv', 'load.npy', 'x.npy']) await writeVector(at(name), Array(A.rows).fill(1));
  await writeMatrix(at('A.rb'), A);
  cpSync(at('A.rb'), at('arc130.rua'));
  const body = readFileSync(at('your-matrix.mtx'));
  const tar = await packTar([{ header: { name: 'bcsstk18/bcsstk18.mtx', size: body.length }, body }]);
  writeFileSync(at('bcsstk18.tar.gz'), gzipSync(tar));
}

/** Runs a line as it stands, but for the size of its problem. */
function runLine(line: string, cwd = project, variables = {}): Promise<string> {
  const small = line
    .replace(/(?<=[a-z]\dd):\d{3,}/, ':12')
    .replace(/--sweeps \d+/, '--sweeps 20')
    .replace(/bench cg$/, '$& laplacian2d:8');
  return outputOf(['bash', '-c', small], cwd, { ...env, ...variables });
}

beforeAll(async () => {
  project = mkdtempSync(join(tmpdir(), 'sparsolve-samples-'));
  const bin = join(project, 'node_modules/.bin');
  mkdirSync(bin, { recursive: true });
  writeFileSync(join(project, 'package.json'), '{ "type": "module" }');
  symlinkSync(ROOT, join(project, 'node_modules/sparsolve'));
  symlinkSync(join(ROOT, MANIFEST.bin.sparsolve), join(bin, 'sparsolve'));
  symlinkSync(join(ROOT, 'dist'), join(project, 'dist'));
  // npx must find the project's own command, and may not fetch one.
  env = { ...environmentOf(), ...LOCAL_ENVIRONMENT, npm_config_yes: 'false' };
  env.PATH = [bin, env.PATH].join(delimiter);
  await writeInputs();
});
afterAll(() => rmSync(project, { recursive: true }));

test('every sample is in a language that is run here, or is plain text', () => {
  expect(SAMPLES.filter(({ language }) => !/^(ts|js|html|sh|text|)$/.test(language))).toEqual([]);
  expect(PROGRAMS.map(({ page }) => page)).toContain('README.md');
});

describe('the programs', () => {
  let complaints: string;
  beforeAll(async () => {
    for (const sample of PROGRAMS) writeFileSync(join(project, `${sample.name}.ts`), sourceOf(sample));
    const flags = ['--module', 'nodenext', '--lib', 'es2023,dom', '--types', 'node', '--verbatimModuleSyntax'];
    complaints = await compile(project, [...PROGRAMS.map(({ name }) => `${name}.ts`), ...flags]).catch(String);
  });

  test('compile in a strict project', () => {
    expect(complaints.replaceAll(/sample-(\d+)\.ts(?=\()/g, (_, k) => `${PROGRAMS[k].place} `)).toBe('');
  });

  const needOf = ({ code }) => code.match(/sparsolve\/mpi|'webgpu'/)?.[0];
  const testThoseWith = (need?: string) =>
    test.each(PROGRAMS.filter((sample) => needOf(sample) === need))('the one at $place runs', async (sample) => {
      const printed = await runLine(`node ${sample.name}.js`);
      expect(printed).not.toMatch(/undefined|NaN/);
      const promised = sample.code.match(/(?<=\/\/ prints: ).*/g);
      if (promised) expect(printed.trimEnd().split('\n')).toEqual(promised);
    });
  testThoseWith();
  describeOnly('webgpu', 'that need WebGPU', () => testThoseWith("'webgpu'"));
  describeWith('that need MPI', obstacleTo('Open MPI'), () => testThoseWith('sparsolve/mpi'));
});

describe('the shell commands', () => {
  // The programs have written over some of the files.
  beforeAll(writeInputs);

  test.each(commandsLike(/^((npx )?sparsolve |node dist\/examples)/))('$place: $line', async ({ line }) => {
    expect(await runLine(line)).not.toBe('');
  });

  test('npm start solves', async () => {
    expect(commandsLike(/^npm start$/)).not.toEqual([]);
    // Its `prestart` would build anew, under the other tests.
    expect(await runLine('npm start --ignore-scripts', ROOT)).toContain('converged');
  });

  describeWith('that need MPI', obstacleTo('Open MPI'), () => {
    test.each(commandsLike(/^mpirun /))('$place: $line', async ({ line }) => {
      const local = (_: string, ranks: string) =>
        [findLauncher('Open MPI'), ...launchArguments('Open MPI', +ranks)].join(' ');
      expect(await runLine(line.replace(/^mpirun -n (\d+)/, local))).toMatch(/converged|iterations/);
    });
  });

  describeStandIn('that need the stand-in driver', () => {
    test.each(commandsLike(/^SPARSOLVE_CUDA_LIBRARY=/))('$place: $line', async ({ line }) => {
      expect(await runLine(line, ROOT)).toMatch(/on cuda.*converged/s);
    });
  });

  // The rest install, test, measure or need a cluster.
  test('name only scripts and paths that the project has', () => {
    const named = (pattern: RegExp) => COMMANDS.flatMap(({ line }) => line.match(pattern) ?? []);
    const scripts = named(/(?<=npm run )[\w:]+/g);
    expect(scripts).toContain('demo');
    expect(scripts.filter((script) => !MANIFEST.scripts[script])).toEqual([]);
    const isThere = (path: string) => [path, `${path}.test.ts`].some((name) => existsSync(join(ROOT, name)));
    expect(named(/(?<=\s)(dist|test|scripts|\.ci)\/[\w./-]+/g).filter((path) => !isThere(path))).toEqual([]);
  });
});
