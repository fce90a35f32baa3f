/** The package outside the checkout. One file, so that it is packed once and built from git once. */
import { spawnSync } from 'node:child_process';
import { cpSync, existsSync, mkdtempSync, readdirSync, readFileSync, rmSync, statSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { pathToFileURL } from 'node:url';
import { build } from 'esbuild';
import { publint } from 'publint';
import { afterAll, beforeAll, describe, expect, test } from 'vitest';
import { gallery } from '../../dist/index.js';
import { readVector } from '../../dist/io/index.js';
import { xOfThreads } from '../platforms/programs.js';
import { distance, expectSolved, norm, product } from '../solve/systems.js';
import { describeOnly, describeStandIn } from '../support/backends.js';
import { compile, environmentOf, install, MANIFEST, outputOf, pack, ROOT } from '../support/package.js';
import { describeWith, missingVariable } from '../support/tools.js';
import { LINKS, PAGES } from './pages.js';

const MAJORS = [20, 22, 24];
const USER = join(ROOT, 'test/release/user');
const GIT = ['git', '-c', 'user.name=test', '-c', 'user.email=test@example.com', '-c', 'commit.gpgsign=false'];
const NO_GIT = spawnSync('git', ['--version']).status === 0 ? undefined : 'git is not installed';

const nodeOf = (major: number) =>
  process.env[`SPARSOLVE_NODE_${major}`] ?? (process.version.startsWith(`v${major}.`) ? process.execPath : undefined);
const obstacleTo = (major: number) =>
  nodeOf(major) ? undefined : missingVariable(`SPARSOLVE_NODE_${major}`, `Node ${major}`);
const NEWEST = MAJORS.findLast(nodeOf) ?? Number.parseInt(process.versions.node, 10);

let scratch: string;
let tarball: string;
let packed: string;

beforeAll(async () => {
  scratch = mkdtempSync(join(tmpdir(), 'sparsolve-release-'));
  tarball = await pack(scratch);
  packed = await projectWith('packed', tarball);
});
afterAll(() => rmSync(scratch, { recursive: true }));

async function projectWith(name: string, source: string, node?: string): Promise<string> {
  const project = join(scratch, name);
  await install(project, source, node);
  cpSync(USER, project, { recursive: true });
  cpSync(join(ROOT, 'test/platforms/tasks.js'), join(project, 'tasks.js'));
  return project;
}

/** A repository of the working tree, so that changes are tested before they are committed, and no history is needed. */
async function repositoryUrl(): Promise<string> {
  const repository = join(scratch, 'repository');
  const git = (line: string) => outputOf([...GIT, `--git-dir=${join(repository, '.git')}`, ...line.split(' ')], ROOT);
  await outputOf([...GIT, 'init', repository], scratch);
  await git('--work-tree=. add .');
  // Compiling the kernels again would take most of the time. They are kept under the hashes of their sources.
  if (existsSync(join(ROOT, 'build/wasm'))) await git('--work-tree=. add --force build/wasm');
  await git('--work-tree=. commit --quiet -m Test');
  return `git+${pathToFileURL(repository)}`;
}

const folderIn = (project: string) => join(project, 'node_modules/sparsolve');

function filesIn(project: string): string[] {
  const names = readdirSync(folderIn(project), { recursive: true }) as string[];
  return names.filter((name) => statSync(join(folderIn(project), name)).isFile()).sort();
}

/** Runs job.js, and checks both of its solves. */
async function runJob(project: string, name: string, backend: string, env: NodeJS.ProcessEnv) {
  const report = JSON.parse(await outputOf(['node', 'job.js', name, backend], project, env));
  const A = gallery(name);
  for (const result of report.results) {
    expectSolved(A, Array(A.rows).fill(1), result);
    expect(result.backend).toBe(backend);
  }
  expect(report.results[1].hierarchy.levels.length).toBeGreaterThan(1);
  return report;
}

function testMainJob(major: number, projectOf: () => string): void {
  const name = 'diffusion2d:100';
  let report: Awaited<ReturnType<typeof runJob>>;
  beforeAll(async () => {
    report = await runJob(projectOf(), name, 'cpu', environmentOf(nodeOf(major)));
  });

  test('the library writes and reads files, and solves with no options and with multigrid', () => {
    expect(report).toMatchObject({ node: expect.stringMatching(`^v${major}\\.`), mpi: 'function' });
    expect(report.results).toMatchObject([{ solved: true }, { method: 'cg', preconditioner: 'amg' }]);
  });

  test('WebGPU is unavailable, and the error says which package to install', () => {
    const message = expect.stringContaining('npm install webgpu');
    expect(report.webgpu).toEqual({ isOurs: true, code: 'unavailable', message });
  });

  test('the command solves from files to a file', async () => {
    const line = 'npx --no sparsolve solve A.mtx.gz --rhs b.csv --preconditioner amg --out x.npy --json';
    const printed = await outputOf(line.split(' '), projectOf(), environmentOf(nodeOf(major)));
    expect(JSON.parse(printed)).toMatchObject({ converged: true, preconditioner: 'amg' });
    const { values, rows } = await readVector(join(projectOf(), 'x.npy'));
    const b = Array(rows).fill(1);
    expect(distance(product(gallery(name), values), b)).toBeLessThanOrEqual(1e-8 * norm(b));
    rmSync(join(projectOf(), 'x.npy'));
  });

  describeStandIn('with a CUDA driver', () => {
    test('the library finds its kernels, and solves on the GPU', async () => {
      const { SPARSOLVE_CUDA_LIBRARY } = process.env;
      await runJob(projectOf(), 'diffusion2d:12', 'cuda', { ...environmentOf(nodeOf(major)), SPARSOLVE_CUDA_LIBRARY });
    });
  });
}

describe('the tarball of npm pack', () => {
  test('passes publint', async () => {
    const { messages } = await publint({ pkgDir: folderIn(packed), pack: false, level: 'warning' });
    expect(messages).toEqual([]);
  });

  test('holds the licence, the manual, examples, modules, kernels and declarations, and nothing else', () => {
    const isCode = (file: string) => /^dist\/(?!bench\/|examples\/).*\.(c?js|d\.ts)$|^examples\/.*\.ts$/.test(file);
    const manual = [...PAGES.map(({ page }) => page), 'docs/demo.png', 'docs/speed.svg'];
    const others = filesIn(packed).filter((file) => !isCode(file));
    expect(others.sort()).toEqual(['LICENSE', 'package.json', ...manual].sort());
  });

  test('holds all that its pages link to', () => {
    expect(LINKS.filter(({ target }) => !existsSync(join(folderIn(packed), target)))).toEqual([]);
  });

  test('exports its package.json', async () => {
    const printed = await outputOf(['node', '-p', `require('sparsolve/package.json').version`], packed);
    expect(printed.trim()).toBe(MANIFEST.version);
  });

  test('holds no declaration that a user cannot reach', async () => {
    const read = await compile(packed, ['types.ts', '--module', 'nodenext', '--listFilesOnly']);
    const declarations = filesIn(packed).filter((file) => file.endsWith('.d.ts'));
    expect(declarations).toContain('dist/index.d.ts');
    expect(declarations.filter((file) => !read.includes(`/sparsolve/${file}`))).toEqual([]);
  });

  test('depends only on packages that it imports', () => {
    const modules = filesIn(packed).filter((file) => file.endsWith('.js'));
    const code = modules.map((file) => readFileSync(join(folderIn(packed), file), 'utf8')).join();
    const unused = Object.keys(MANIFEST.dependencies).filter((name) => !new RegExp(`['"\`]${name}['"\`]`).test(code));
    expect(unused).toEqual([]);
  });

  test.each([
    ["Node's types and no DOM library", 'types.ts --module nodenext --lib es2022 --types node'],
    ["the DOM library and none of Node's types", 'types.ts dom.ts --module preserve --lib es2022,dom'],
    ['both', 'types.ts result-types.ts dom.ts --module nodenext --lib es2022,dom --types node'],
  ])('has declarations that a strict project compiles with %s', async (_, flags) => {
    expect(await compile(packed, [...flags.split(' '), '--noEmit', '--exactOptionalPropertyTypes'])).toBe('');
  });

  for (const major of MAJORS) {
    describeWith(`installed on Node ${major}`, obstacleTo(major), () => {
      let project: string;
      beforeAll(async () => {
        project = await projectWith(`node${major}`, tarball, nodeOf(major));
      });
      testMainJob(major, () => project);
    });
  }
});

/** Runs the tasks of hosts.js, and checks that its solves are right, and that a worker has helped. */
async function expectTasks(command: string[], tasks: string[], env: NodeJS.ProcessEnv = {}, cwd = packed) {
  const report = JSON.parse(await outputOf([...command, ...tasks], cwd, { ...environmentOf(), ...env }));
  const { threads, files, ...solves } = report;
  expect(Object.keys(report)).toEqual(tasks);
  if (threads)
    expect(threads).toEqual({ x: await xOfThreads(), chunks: [expect.any(Number), expect.toSatisfy((n) => n > 0)] });
  if (files) expect(files).toEqual([6, 'function']);
  for (const [task, result] of Object.entries(solves)) {
    const backend = ['cuda', 'webgpu'].includes(task) ? task : expect.any(String);
    expect(result, task).toMatchObject({
      status: 'converged',
      backend,
      error: expect.toSatisfy((error) => error < 1e-4),
    });
  }
}

describe.each(['esm', 'cjs'] as const)('a program that esbuild has bundled for Node, as %s,', (format) => {
  const file = `bundle.${format === 'esm' ? 'mjs' : 'cjs'}`;
  let folder: string;
  beforeAll(async () => {
    folder = join(scratch, format);
    const settings = { bundle: true, platform: 'node', format, minify: format === 'cjs', logLevel: 'silent' } as const;
    const { warnings } = await build({
      ...settings,
      entryPoints: [join(packed, 'hosts.js')],
      outfile: join(folder, file),
    });
    expect(warnings).toEqual([]);
  });

  test('has its workers, with no file beside it', async () => {
    expect(readdirSync(folder)).toEqual([file]);
    await expectTasks(['node', file], ['threads', 'factors', 'files'], {}, folder);
  });

  describeStandIn('with koffi installed beside it', () => {
    test('has its CUDA kernels', async () => {
      for (const name of ['koffi', '@koromix'])
        cpSync(join(packed, 'node_modules', name), join(folder, 'node_modules', name), { recursive: true });
      const { SPARSOLVE_CUDA_LIBRARY } = process.env;
      await expectTasks(['node', file], ['cuda'], { SPARSOLVE_CUDA_LIBRARY }, folder);
    });
  });
});

describeWith('on Deno', missingVariable('SPARSOLVE_DENO', 'Deno'), () => {
  const deno = (...flags: string[]) => [process.env.SPARSOLVE_DENO, 'run', '--no-prompt', ...flags, 'hosts.js'];
  const env = () => ({ DENO_NO_UPDATE_CHECK: '1', DENO_DIR: join(scratch, 'deno') });

  test('the CPU solves on threads, with no permission', () =>
    expectTasks(deno(), ['threads', 'auto', 'factors'], env()));

  describeOnly('webgpu', "with Deno's own WebGPU", () => {
    test('a solve needs no webgpu package', () => expectTasks(deno('--allow-all'), ['webgpu', 'files'], env()));
  });
});

describeWith('on Bun', missingVariable('SPARSOLVE_BUN', 'Bun'), () => {
  test('the CPU solves on threads, and calls a BLAS if there is one', () =>
    expectTasks([process.env.SPARSOLVE_BUN, '--no-install', 'hosts.js'], ['threads', 'factors', 'files'], {
      DO_NOT_TRACK: '1',
      BUN_ENABLE_CRASH_REPORTING: '0',
      SPARSOLVE_BLAS: process.env.SPARSOLVE_TEST_BLAS,
    }));
});

// npm builds such a package. The newest Node does it here, as the Node of the tests has built the checkout.
describeWith('the package from a git URL', NO_GIT, () => {
  let project: string;
  beforeAll(async () => {
    project = await projectWith('from-git', await repositoryUrl(), nodeOf(NEWEST));
  }, 600_000);

  test('has the files of the tarball, byte for byte', () => {
    expect(filesIn(project)).toEqual(filesIn(packed));
    const differs = (file: string) =>
      !readFileSync(join(folderIn(project), file)).equals(readFileSync(join(folderIn(packed), file)));
    // The tarball's package.json has lost its scripts.
    expect(filesIn(packed).filter(differs)).toEqual(['package.json']);
  });

  testMainJob(NEWEST, () => project);
});
