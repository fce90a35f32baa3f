/** The two sets on which direct solvers are measured: generated finite-element systems, and large real matrices. */
import { createHash } from 'node:crypto';
import { existsSync, readdirSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { fileURLToPath } from 'node:url';
import { Skip } from '#built/cli/bench/compare.js';
import { type CsrMatrix, toCsr, type Values } from '#built/index.js';
import { readMatrix, readVector } from '#built/io/index.js';
import { SOURCES } from '../peers/compile.js';
import { requirePackage, runScript } from '../peers/python.js';
import { type KnownSystem, type SystemSource, withKnownSolution } from './system.js';

/** The systems of peers/make_problems.py, and their types. */
export const FINITE_ELEMENTS = {
  anisotropic2d: 'f64',
  rubber2d: 'f64',
  plate: 'f64',
  beam3d: 'f64',
  poisson3d_p1: 'f64',
  poisson3d_p2: 'f64',
  jumps3d: 'f64',
  maxwell3d: 'f64',
  stokes2d: 'f64',
  darcy2d: 'f64',
  helmholtz2d: 'c128',
  oseen2d: 'f64',
  supg2d: 'f64',
  poisson2d_p2: 'f64',
} as const;

const CACHE = fileURLToPath(new URL('../../../build/systems/', import.meta.url));

/** Where a system's files are kept, for as long as the scripts stay the same. */
function folderAt(scale: number): string {
  const scripts = ['make_problems.py', 'reference.py'].map((file) => readFileSync(join(SOURCES, file), 'utf8'));
  return join(CACHE, `${scale}-${createHash('sha256').update(scripts.join()).digest('hex').slice(0, 16)}`);
}

/** Generates A and b, unless that has been done before. */
export async function assembled(name: string, scale: number): Promise<Omit<KnownSystem, 'x'>> {
  const stem = join(folderAt(scale), name);
  if (!existsSync(`${stem}.b.npy`)) {
    await requirePackage('scikit-fem');
    await runScript('make_problems.py', folderAt(scale), String(scale), name);
  }
  return { A: toCsr(await readMatrix(`${stem}.npz`)), b: (await readVector(`${stem}.b.npy`)).values };
}

/** Of a system that has one, and has been assembled. */
export async function massMatrix(name: string, scale: number): Promise<CsrMatrix> {
  return toCsr(await readMatrix(join(folderAt(scale), `${name}.mass.npz`)));
}

/** Of a system that has been assembled: those of each node together. */
export async function coordinatesOf(name: string, scale: number): Promise<Values> {
  const { rows, cols, values } = await readVector(join(folderAt(scale), `${name}.coords.npy`));
  return values.map((_, k) => values[(k % cols) * rows + Math.floor(k / cols)]);
}

export async function finiteElementSystem(name: string, scale: number): Promise<KnownSystem> {
  const [system, solution] = [await assembled(name, scale), join(folderAt(scale), `${name}.x.npy`)];
  if (!existsSync(solution)) {
    await requirePackage('scikit-sparse 0.5');
    await runScript('reference.py', folderAt(scale), name);
  }
  return { ...system, x: (await readVector(solution)).values };
}

export function finiteElementSystems(scale: number): SystemSource[] {
  return Object.entries(FINITE_ELEMENTS).map(([name, dtype]) => {
    return { name, dtype, load: () => finiteElementSystem(name, scale) };
  });
}

function largeMatrices(): SystemSource[] {
  const folder = process.env.SPARSOLVE_LARGE_MATRICES;
  if (!folder) {
    const reason = 'SPARSOLVE_LARGE_MATRICES must name a folder of .mtx.gz files';
    return [{ name: 'large matrices', dtype: 'f64', load: () => Promise.reject(new Skip(reason)) }];
  }
  const files = readdirSync(folder).filter((file) => file.endsWith('.mtx.gz'));
  return files.sort().map((file) => ({
    name: file.slice(0, -'.mtx.gz'.length),
    dtype: 'f64',
    load: async () => withKnownSolution(toCsr(await readMatrix(join(folder, file), { dtype: 'f64' }))),
  }));
}

export function bothSets(scale: number): SystemSource[] {
  return [...finiteElementSystems(scale), ...largeMatrices()];
}
