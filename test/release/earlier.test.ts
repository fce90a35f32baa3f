/** The examples of 0.1, byte for byte as they were released, against this version. */
import { cpSync, mkdirSync, mkdtempSync, readdirSync, rmSync, symlinkSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { afterAll, beforeAll, expect, test } from 'vitest';
import { testAnswers, testPicture } from '../api/example-answers.js';
import { launch, obstacleTo } from '../mpi/jobs.js';
import { describeOnly } from '../support/backends.js';
import { compile, outputOf, ROOT } from '../support/package.js';
import { describeWith } from '../support/tools.js';

const EXAMPLES = join(ROOT, 'test/fixtures/release-0.1');

let project: string;
let complaints: string;

beforeAll(async () => {
  project = mkdtempSync(join(tmpdir(), 'sparsolve-earlier-'));
  cpSync(EXAMPLES, project, { recursive: true });
  const sources = readdirSync(project, { recursive: true }).filter((file: string) => file.endsWith('.ts')) as string[];
  writeFileSync(join(project, 'package.json'), '{ "type": "module" }');
  mkdirSync(join(project, 'node_modules'));
  symlinkSync(ROOT, join(project, 'node_modules/sparsolve'));
  const flags = ['--module', 'nodenext', '--lib', 'es2023,esnext.disposable,dom', '--types', 'node'];
  complaints = await compile(project, [...sources, ...flags]).catch(String);
});
afterAll(() => rmSync(project, { recursive: true }));

/** Runs an example with no argument, so that it takes the back end that it would for a user. */
async function run(name: string): Promise<string> {
  const printed = await outputOf(['node', `${name}.js`], project);
  const [, residual] = printed.match(/^\w+: \d+ iterations, residual (\S+)/) ?? [];
  expect(Number(residual)).toBeLessThanOrEqual(name === 'render' ? 1e-4 : 1e-8);
  return printed;
}

test('they compile in a strict project', () => {
  expect(complaints).toBe('');
});

describeOnly('cpu', 'of the examples,', () => {
  testAnswers(run);
  test('own-cg reaches its tolerance', () => run('own-cg'));
});

describeOnly('webgpu', 'on WebGPU,', () => testPicture(run));

describeWith('on two ranks,', obstacleTo('Open MPI'), () => {
  test('poisson finds the exact midpoint', async () => {
    const printed = expect.stringMatching(/^2 ranks on cpu: .*u\(1\/2\) = 0\.125000/s);
    expect(await launch('Open MPI', 2, ['mpi/poisson.js', 'cpu'], { cwd: project })).toMatchObject({
      code: 0,
      stdout: printed,
    });
  });
});
