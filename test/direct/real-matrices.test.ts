import { readdirSync } from 'node:fs';
import { expect, test } from 'vitest';
import { estimateCondition } from '../../dist/direct/index.js';
import { type CsrMatrix, toCsr } from '../../dist/index.js';
import { readMatrix } from '../../dist/io/index.js';
import { atOnce } from '../../dist/matrix/steps.js';
import { randomVector } from '../support/random.js';
import { distance, errorOfSolve, factor, prepare, type Structure, solve, times } from './support.js';

const RECTANGULAR = /^(ash219|lp_e226|well1850)\./;
const SINGULAR = /^(Erdos971|ca-CondMat|zenios)\./;

async function structuresOf(A: CsrMatrix): Promise<Structure[]> {
  const x = randomVector(A.dtype, A.rows, 1);
  if (distance(times(A, x, 'conjugate'), times(A, x)) > 1e-14) {
    return distance(times(A, x, 'transpose'), times(A, x)) > 1e-14 ? ['general'] : ['symmetric', 'general'];
  }
  const { factors } = await prepare(A, 'definite');
  const isIndefinite = atOnce(factors.factor(A, undefined));
  factors.dispose();
  return isIndefinite ? ['hermitian', 'general'] : ['definite', 'hermitian', 'general'];
}

async function checkMatrix(path: string, isSingular: boolean): Promise<void> {
  const A = toCsr(await readMatrix(path));
  for (const structure of await structuresOf(A)) {
    using factors = await factor(A, structure, { threads: 2 });
    expect(factors.nullPivots.rows.length > 0, structure).toBe(isSingular);
    const b = times(A, randomVector(A.dtype, A.rows, 2));
    expect(distance(times(A, solve(factors, b)), b), structure).toBeLessThan(1e-9);
    if (isSingular) continue;
    // Rounding b alone moves x by ε times the condition number, or by less if the rows are badly scaled.
    const bound = Math.min(1e-2, 1e-15 * atOnce(estimateCondition(A, factors)));
    expect(errorOfSolve(A, factors, {}, 2), structure).toBeLessThan(bound);
  }
}

for (const variable of ['SPARSOLVE_MATRICES', 'SPARSOLVE_LARGE_MATRICES']) {
  const folder = process.env[variable];
  if (!folder) test.skip(`real matrices (skipped: ${variable} does not name their folder)`);
  const names = folder ? readdirSync(folder).filter((name) => name.endsWith('.gz') && !RECTANGULAR.test(name)) : [];
  test.each(names)('%s is solved by each method that suits it', (name) =>
    checkMatrix(`${folder}/${name}`, SINGULAR.test(name)),
  );
}
