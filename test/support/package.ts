/** The package as a user gets it, and commands as a user runs them. */
import { execFile } from 'node:child_process';
import { cpSync, mkdirSync, readFileSync, writeFileSync } from 'node:fs';
import { delimiter, dirname, join } from 'node:path';
import { fileURLToPath } from 'node:url';

export const ROOT = fileURLToPath(new URL('../..', import.meta.url));
export const MANIFEST = JSON.parse(readFileSync(join(ROOT, 'package.json'), 'utf8'));

/** A user's environment, in which `node` and `npm` are those of this Node. It has none of the checkout's tools. */
export function environmentOf(node = process.execPath): NodeJS.ProcessEnv {
  const isOurs = (name: string) =>
    /^(SPARSOLVE_|NODE_PATH$|NODE_ENV$|npm_(config_local_prefix|package|lifecycle))/.test(name);
  const path = process.env.PATH.split(delimiter).filter((folder) => !folder.includes('node_modules'));
  const inherited = Object.entries(process.env).filter(([name]) => !isOurs(name));
  return { ...Object.fromEntries(inherited), PATH: [dirname(node), ...path].join(delimiter) };
}

/** Runs a program that must succeed, and returns its standard output. */
export function outputOf([program, ...args]: string[], cwd: string, env = environmentOf()): Promise<string> {
  return new Promise((resolve, reject) => {
    execFile(program, args, { cwd, env }, (error, stdout) =>
      error ? reject(new Error(`${error.message}${stdout}`)) : resolve(stdout),
    );
  });
}

/** Packs the last build into the folder, and returns the tarball's path. */
export async function pack(folder: string): Promise<string> {
  // npm runs `prepare` whatever it is told, and a build must not replace dist/ while other tests use it.
  const stage = join(folder, 'stage');
  const shipped = MANIFEST.files.map((pattern: string) => pattern.replace(/\/\*.*/, ''));
  for (const name of [...shipped, 'README.md', 'LICENSE'])
    cpSync(join(ROOT, name), join(stage, name), { recursive: true });
  writeFileSync(join(stage, 'package.json'), JSON.stringify({ ...MANIFEST, scripts: undefined }));
  return join(folder, (await outputOf(['npm', 'pack', '--silent', '--pack-destination', folder], stage)).trim());
}

/** Makes the folder a project with the package in it. What that depends on comes from npm's cache if it is there. */
export async function install(project: string, source: string, node?: string): Promise<void> {
  mkdirSync(project, { recursive: true });
  writeFileSync(join(project, 'package.json'), '{ "type": "module" }');
  const settings = {
    NODE_EXTRA_CA_CERTS: process.env.SPARSOLVE_TEST_CERTIFICATES || undefined,
    npm_config_prefer_offline: 'true',
    npm_config_allow_git: 'all',
    npm_config_audit: 'false',
    npm_config_update_notifier: 'false',
  };
  await outputOf(['npm', 'install', source], project, { ...environmentOf(node), ...settings });
}

/** Compiles files of a project strictly, the declarations of its packages included. */
export function compile(project: string, args: string[]): Promise<string> {
  const strictly = ['--strict', '--target', 'es2022', '--typeRoots', join(ROOT, 'node_modules/@types')];
  return outputOf([join(ROOT, 'node_modules/.bin/tsc'), ...strictly, ...args], project);
}
