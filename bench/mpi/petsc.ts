/** PETSc as a peer: peers/petsc-cg.c, on our very arrays. */

import { execFileSync, spawnSync } from 'node:child_process';
import { readFileSync, realpathSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { packed } from '#built/io/binary.js';
import { CLASS_IDS } from '#built/io/petsc/objects.js';
import { matrixFile } from '#built/io/petsc/write.js';
import { SOURCES } from '../peers/compile.js';
import { RTOL, type Runs, type Sample } from './runs.js';

function writeSystem(path: string, { A, b }: Runs): void {
  const vector = [...packed([CLASS_IDS.Vec, A.rows], 'i4', false), ...packed(b, 'f8', false)];
  writeFileSync(path, Buffer.concat([...matrixFile(A), ...vector]));
}

/** The compiled peer. */
export interface Petsc {
  /** Its version, and the BLAS on which its vector operations depend. */
  readonly description: string;
  run(ranks: number): Sample;
}

/** Nothing if pkg-config knows no PETSc, or one that was built for the other MPI library. */
export function buildPetsc(runs: Runs): Petsc | undefined {
  const config = (...query: string[]): string =>
    (spawnSync('pkg-config', [...query, 'PETSc'], { encoding: 'utf8' }).stdout ?? '').trim();
  const version = config('--modversion');
  if (!version) return undefined;
  const [program, system, solution] = ['petsc-cg', 'system', 'solution'].map((name) => join(runs.folder, name));
  const flags = config('--cflags', '--libs').split(/\s+/);
  execFileSync(config('--variable=ccompiler') || 'mpicc', [
    '-O3',
    join(SOURCES, 'petsc-cg.c'),
    '-o',
    program,
    ...flags,
  ]);
  const linked = execFileSync('ldd', [program], { encoding: 'utf8' });
  if (linked.includes('libmpi.so.40') !== (runs.options.library === 'Open MPI')) return undefined;
  const blas = /libblas\S* => (\S+)/.exec(linked)?.[1];
  writeSystem(system, runs);
  return {
    description: `PETSc ${version}${blas ? `, with ${realpathSync(blas).split('/').slice(-2).join('/')}` : ''}`,
    run(ranks: number): Sample {
      const sample = runs.json<Sample>([program, system, solution, String(RTOL), String(runs.options.budgetMs)], ranks);
      const x = readFileSync(solution);
      runs.check(runs.b.map((_, i) => x.readDoubleBE(8 + 8 * i)));
      return sample;
    },
  };
}
