/** What the factors of the reduced matrix say of the whole A, whose fixing rows are pivots that were taken first. */
import type { Factorization, Factors } from '../direct/factorization.js';
import { estimateCondition } from '../direct/index.js';
import type { FactorFacts } from '../direct/report.js';
import { type Complex, partsOf } from '../matrix/dtype.js';
import type { Steps } from '../matrix/steps.js';
import type { CsrMatrix } from '../matrix/types.js';
import { meetFixingRows, productOf } from '../system/products.js';
import { modulus } from '../system/rows.js';
import { type Elimination, Role } from '../system/transformation.js';

/** With the fixing rows' own pivots in place of the placeholders, and nothing in place of the held unknowns'. */
export function wholeFacts(facts: FactorFacts, elimination: Elimination | undefined, parts: number): FactorFacts {
  if (!elimination) return facts;
  const { roles, placeholder, inverses = [] } = elimination;
  const [inertia, side] = [
    facts.inertia && { ...facts.inertia },
    (value: number) => (value > 0 ? 'positive' : 'negative'),
  ];
  let { logDeterminant } = facts;
  let [re, im]: Complex =
    typeof facts.determinantSign === 'number' ? [facts.determinantSign, 0] : facts.determinantSign;
  let isReal = true;
  for (let i = 0; i < roles.length; i++) {
    if (roles[i] === Role.Free) continue;
    const [a, b] = roles[i] === Role.Held ? [1, 0] : [inverses[parts * i], parts === 2 ? -inverses[2 * i + 1] : 0];
    const size = modulus(a, b) * Math.sign(placeholder);
    logDeterminant -= Math.log(Math.abs(size)) + Math.log(Math.abs(placeholder));
    [re, im] = [(re * a - im * b) / size, (re * b + im * a) / size];
    isReal &&= b === 0;
    if (inertia) inertia[side(placeholder)]--;
    if (inertia && roles[i] === Role.Fixing) inertia[side(a)]++;
  }
  const { inertia: _, ...rest } = facts;
  return {
    ...rest,
    logDeterminant,
    determinantSign: parts === 2 ? [re + 0, im + 0] : re + 0,
    ...(isReal && inertia && { inertia }),
  };
}

/** The estimate for A itself, or for what is left of it once held unknowns are taken out. */
export function wholeCondition(A: CsrMatrix, factorization: Factors, elimination?: Elimination): Steps<number> {
  if (!elimination) return estimateCondition(A, factorization);
  const [{ roles, inverses }, parts] = [elimination, partsOf(A.dtype)];
  const roleAt = (k: number): Role => roles[Math.floor(k / parts)];
  const values = A.values.slice();
  for (let i = 0, k = 0; i < A.rows && elimination.held; i++) {
    for (; k < A.rowPtr[i + 1]; k++) {
      if (roles[i] === Role.Held || roles[A.colIdx[k]] === Role.Held) values.fill(0, parts * k, parts * (k + 1));
    }
  }
  const kept = { ...A, values };
  const solve: Factorization['solve'] = function* (given, x, options) {
    const [b, adjoint] = [given.slice(), options?.transpose !== undefined];
    x.fill(0);
    if (inverses) yield* meetFixingRows(kept, inverses, b, x, adjoint);
    const { values: rest } = yield* productOf(kept, x, adjoint);
    for (let k = 0; k < b.length; k++) rest[k] = roleAt(k) === Role.Free ? b[k] - rest[k] : 0;
    yield* factorization.solve(rest, rest, options);
    for (let k = 0; k < b.length; k++) x[k] += rest[k];
    if (inverses) yield* meetFixingRows(kept, inverses, b, x, adjoint);
  };
  return estimateCondition(kept, { nullPivots: factorization.nullPivots, solve });
}
