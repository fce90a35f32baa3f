/** The passes of a transformation on a device, against those on the host. */
import { expect, test, vi } from 'vitest';
import { createSolver, fromTriplets, gallery, scale } from '../../dist/index.js';
import { DTYPES, type DType, isComplex } from '../../dist/matrix/dtype.js';
import { atOnce } from '../../dist/matrix/steps.js';
import { UNWATCHED } from '../../dist/runtime/context.js';
import { findElimination, fixingRowsOf, reduce } from '../../dist/system/elimination.js';
import { largestOf, scaledBy } from '../../dist/system/equilibrate.js';
import { surveyRows } from '../../dist/system/survey.js';
import { range } from '../conformance/matrices.js';
import { reshaped } from '../solve/families.js';
import { distance, norm, product } from '../solve/systems.js';
import { describeOnly } from '../support/backends.js';
import { deviceForEachTest } from '../support/devices.js';
import { randomVector, uniform } from '../support/random.js';

/** Rows of every kind: plain, empty, without a diagonal, unit, with a penalty, and small only in their units. */
function mixedRows(dtype: DType, n: number, longest: number) {
  const next = uniform(n);
  const entries = range(n).flatMap((i) => {
    const kind = Math.floor(7 * next());
    const others = range(i === 1 ? longest : Math.floor(9 * next()), (k) => (i + 1 + (i === 1 ? k : 3 * k)) % n);
    const rest = others.flatMap((j) => [[i, j, kind === 3 ? 0 : next()], ...(next() < 0.8 ? [[j, i, 0]] : [])]);
    const mirrored = kind === 4 ? others.map((j) => [j, i, next() < 0.9 ? 1e-12 : 1e15]) : [];
    const diagonal = kind === 1 ? [] : [[i, i, kind === 4 || kind === 5 ? 1e20 : kind === 6 ? -3 : 2]];
    return kind === 0 ? [] : [...rest, ...mirrored, ...diagonal];
  });
  const values = entries.flatMap(([, , value]) => (isComplex(dtype) ? [0, value] : [value]));
  const [rowIdx, colIdx] = [0, 1].map((k) => entries.map((entry) => entry[k]));
  return fromTriplets({ rows: n, cols: n, rowIdx, colIdx, values, dtype });
}

describeOnly('cuda', 'the passes of a transformation on the GPU', () => {
  const device = deviceForEachTest('cuda');

  test.each([...DTYPES.map((dtype) => [dtype, 300, 40] as const), ['f64', 2600, 2300] as const])(
    'give what those of the host do, in %s with %i rows',
    async (dtype, n, longest) => {
      const block = mixedRows(dtype, n, longest);
      using matrix = await device().matrix(block);
      const passes = await matrix.resident.passes();
      const sizes = { rows: new Float64Array(n), diagonals: new Float64Array(n) };
      const [survey, surveyThere] = [atOnce(surveyRows({ block }, sizes)), await matrix.resident.survey()];
      for (const [name, value] of Object.entries(survey)) {
        expect(Math.abs(surveyThere[name] - value), name).toBeLessThanOrEqual(1e-12 * Math.abs(value));
      }
      expect(await matrix.resident.sizes(UNWATCHED)).toEqual(sizes);

      const [found, expected] = [await passes.fixingRows(UNWATCHED), atOnce(fixingRowsOf({ block }, sizes))];
      expect(found.pivots).toEqual(expected.pivots);
      expect(found.rests.map(Math.sign)).toEqual(expected.rests.map(Math.sign));
      expect(new Set(found.rests.map(Math.sign)).size).toBe(3);
      expect(distance(found.rests, expected.rests)).toBeLessThan(1e-13 * norm(expected.rests));

      const powers = (step: number) => Float64Array.from(range(n), (i) => 2 ** (((i * step) % 11) - 5));
      const scales = { rows: powers(3), columns: powers(7) };
      for (const sides of [['rows'], ['columns'], ['rows', 'columns']] as const) {
        for (const ofLarger of [false, true]) {
          const [there, here] = [new Float64Array(n).fill(7), new Float64Array(n)];
          await passes.largest(sides, scales, ofLarger, there, UNWATCHED);
          await largestOf({ block }, UNWATCHED)(sides, scales, ofLarger, here);
          expect(there).toEqual(here);
        }
      }

      const held = Int32Array.of(0, 17, n - 1);
      const elimination = await findElimination(found, sizes, { held, seeksFixing: true }, dtype, undefined);
      for (const [derivation, wanted] of [
        [{ elimination }, atOnce(reduce({ block }, elimination)).block],
        [{ scales }, atOnce(scaledBy(block, scales))],
      ]) {
        const { resident, nnz } = await passes.derive(derivation, UNWATCHED);
        expect([nnz, await resident.download()]).toEqual([wanted.colIdx.length, wanted]);
        resident.dispose();
      }
    },
  );

  test('let an update with penalties and rows in other units leave the entries on the device', async () => {
    const grid = gallery('convection2d:20');
    const penalized = reshaped(grid, (i, j, re) => [[i, j, i === j && i % 23 === 0 ? 1e30 : re]]);
    const [A, B] = [1, 3].map((size) => scale(penalized, { rows: range(400, (i) => size * (i % 2 ? 1 : 1e6)) }));
    using first = await device().matrix(A);
    using second = await device().matrix(B);
    using solver = await createSolver(first, { method: 'direct' });
    const download = vi.spyOn(Object.getPrototypeOf(second.resident), 'download');
    await solver.update(second);
    expect(download).not.toHaveBeenCalled();
    download.mockRestore();
    const x = randomVector('f64', 400, 1);
    const result = await solver.solve(product(B, x));
    expect([result.solved, result.backend]).toEqual([true, 'cuda']);
    expect(distance(result.x, x)).toBeLessThan(1e-10 * norm(x));
  });
});
