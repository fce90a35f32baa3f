/** Matrices of the SuiteSparse collection. */
import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { describe, expect, test } from 'vitest';
import { readMatrix } from '../../dist/io/index.js';
import { toCsr } from '../../dist/matrix/convert.js';
import { ic0 } from '../../dist/preconditioners/factor/ic0.js';
import { ilu0 } from '../../dist/preconditioners/factor/ilu0.js';
import { lu } from '../../dist/preconditioners/factor/lu.js';
import { alive, isFiniteOn, refinedResidual } from './model.js';

const folder = process.env.SPARSOLVE_MATRICES;

function suites(root: string): void {
  const expected = JSON.parse(readFileSync(join(root, 'expected.json'), 'utf8'));
  const square = Object.keys(expected).filter((name) => expected[name].kind !== 'rectangular');
  const load = async (name: string) => toCsr(await readMatrix(join(root, name)));

  test.each(square.filter((name) => expected[name].kind !== 'graph'))('exact LU solves %s', async (name) => {
    const A = await load(name);
    const factors = await lu(A, { dropTolerance: 0, maxFill: 12 }, alive);
    expect(factors.truncated).toBe(false);
    // No solver reaches 1e-8 on nos7 with any certainty: the rounding of the residual itself is larger.
    expect(refinedResidual(A, factors, 2)).toBeLessThan(name.startsWith('nos7') ? 1e-7 : 1e-8);
  });

  test.each(square.filter((name) => expected[name].zeroDiagonals === 0))(
    'the factors of %s with no fill are finite',
    async (name) => {
      const A = await load(name);
      expect(isFiniteOn(A, await ilu0(A, alive))).toBe(true);
      if (expected[name].kind === 'spd') expect(isFiniteOn(A, await ic0(A, alive))).toBe(true);
    },
  );
}

if (folder) suites(folder);
else describe.skip('real matrices (skipped: SPARSOLVE_MATRICES does not name their folder)', () => {});
