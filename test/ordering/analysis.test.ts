import fc from 'fast-check';
import { describe, expect, test } from 'vitest';
import { completeAnalysis, countFactors } from '../../dist/direct/analysis/index.js';
import { gallery } from '../../dist/gallery/index.js';
import { atOnce } from '../../dist/matrix/steps.js';
import { build } from '../factor/model.js';
import { fromRows } from '../support/matrices.js';
import { forAll } from '../support/random.js';
import { analysed, checkAnalysis, matrixOf, module, shapes, shuffled } from './model.js';

describe.each(['cholesky', 'ldl', 'lu'] as const)('the analysis for %s', (kind) => {
  test('has the fronts, the maps and the counts of a plain elimination, in any order', async () => {
    const orderings = fc.constantFrom('auto', 'minimum-degree', 'nested-dissection', 'natural', 'given');
    await forAll(300, fc.tuple(shapes(25), orderings), async ([shape, name]) => {
      const A = matrixOf(shape, kind !== 'lu');
      const analysis = analysed(A, { kind, ordering: name === 'given' ? shuffled(A.rows, shape.seed) : name });
      checkAnalysis(A, analysis);
      if (name !== 'auto') expect(analysis.ordering).toBe(name);
    });
  });

  test('has them on graphs that are large enough to coarsen and to have dense rows', async () => {
    await forAll(20, shapes(500), async (shape) => {
      const A = matrixOf({ ...shape, nodes: 200 + shape.nodes, block: 1 }, kind !== 'lu');
      checkAnalysis(A, analysed(A, { kind, ordering: 'nested-dissection' }));
    });
  });

  test.each(['auto', 'nested-dissection', 'natural'] as const)(
    'takes 0×0 and 1×1 matrices, ordered by %s',
    (ordering) => {
      for (const A of [build('f64', 0, () => {}), fromRows([[3]]), fromRows([[0]])]) {
        const analysis = analysed(A, { kind, ordering });
        checkAnalysis(A, analysis);
        expect(analysis.entries).toBe(A.rows);
      }
    },
  );

  test('goes on from counts that have been cloned', () => {
    const A = gallery('mesh2d:20');
    const counted = structuredClone(atOnce(countFactors(module, A, { kind })));
    expect(atOnce(completeAnalysis(module, A, counted))).toEqual(analysed(A, { kind }));
  });
});

test('a band in its natural order stores little more than its entries', () => {
  const { entries, storedEntries } = analysed(gallery('diffusion3d:20'), { kind: 'cholesky', ordering: 'natural' });
  expect(storedEntries / entries).toBeLessThan(1.4);
});
