/** Bounds on the factors that the orderings leave, and on the work that it takes to find them. */
import { setTimeout } from 'node:timers/promises';
import { serialize } from 'node:v8';
import { describe, expect, test } from 'vitest';
import { analyse } from '../../dist/direct/analysis/index.js';
import { gallery } from '../../dist/gallery/index.js';
import { atOnce } from '../../dist/matrix/steps.js';
import type { CsrMatrix } from '../../dist/matrix/types.js';
import { predictFactors } from '../../dist/ordering/index.js';
import { platform } from '../../dist/runtime/node-platform.js';
import { expectWork } from '../../dist/runtime/pool.js';
import { arrow, build, entriesOf, range } from '../factor/model.js';
import { uniform } from '../support/random.js';
import { analysed, checkAnalysis, module, shuffled } from './model.js';

// The threads that a test asks for are to run on any machine.
Object.assign(platform, { cores: 8 });

const ORDERINGS = ['auto', 'minimum-degree', 'nested-dissection'] as const;

function graph(n: number, edges: (join: (i: number, j: number) => void) => void): CsrMatrix {
  return build('f64', n, (add) => {
    for (let i = 0; i < n; i++) add(i, i, 4);
    edges((i, j) => {
      add(i, j, -1);
      add(j, i, -1);
    });
  });
}

function renumbered(A: CsrMatrix): CsrMatrix {
  const order = shuffled(A.rows, 1);
  return build('f64', A.rows, (add) => {
    for (const [i, j, [value]] of entriesOf(A)) add(order[i], order[j], value);
  });
}

describe.each(ORDERINGS)('%s', (ordering) => {
  test('leaves fewer than 4.5·k²·log₂k entries on a grid of k × k, however it is numbered', () => {
    const A = gallery('laplacian2d:230');
    for (const B of [A, renumbered(A)]) {
      expect(analysed(B, { kind: 'cholesky', ordering }).entries).toBeLessThan(4.5 * 230 ** 2 * Math.log2(230));
    }
  });

  test('fills a chain, a hub, many hubs and many components by no more than their own entries', () => {
    const n = 60_000;
    const matrices = [
      graph(n, () => {}),
      arrow(n),
      graph(n, (join) => range(n - 1).map((i) => join(i, i + 1))),
      graph(n, (join) => range(n - 40).map((i) => join(i % 40, 40 + i))),
      graph(n, (join) => range(n).map((i) => i % 7 > 0 && join(i, i - 1))),
    ];
    for (const A of matrices) {
      const { entries, storedEntries } = analysed(A, { kind: 'cholesky', ordering });
      expect(entries).toBeLessThanOrEqual(
        ordering === 'nested-dissection' ? A.colIdx.length : (A.colIdx.length + n) / 2,
      );
      expect(storedEntries).toBeLessThan(12 * n);
    }
  });

  test('treats the unknowns of a node as one', () => {
    const nodes = gallery('mesh2d:40');
    const A = build('f64', 3 * nodes.rows, (add) => {
      for (const [i, j] of entriesOf(nodes))
        for (const k of range(9)) add(i + nodes.rows * (k % 3), j + nodes.rows * Math.floor(k / 3), 1);
    });
    const [single, triple] = [nodes, A].map((B) => analysed(B, { kind: 'cholesky', ordering }).entries);
    expect(triple).toBeLessThan(9.5 * single);
  });
});

test('auto takes dissection for a cube, where it halves the flops, and minimum degree for a small square', () => {
  const cube = gallery('laplacian3d:28');
  const [auto, byDegree] = ORDERINGS.map((ordering) => analysed(cube, { kind: 'cholesky', ordering }));
  expect(auto.flops).toBeLessThan(0.6 * byDegree.flops);
  expect(analysed(gallery('laplacian2d:100'), { kind: 'cholesky' }).ordering).toBe('minimum-degree');
});

test('rows that stand alone do not spoil the dissection of the others', () => {
  const cube = gallery('laplacian3d:24');
  const { flops } = analysed(cube, { kind: 'cholesky', ordering: 'nested-dissection' });
  for (const alone of [100, 500, 3000, 50_000]) {
    const A = graph(alone + cube.rows, (join) => entriesOf(cube).map(([i, j]) => join(alone + i, alone + j)));
    expect(analysed(A, { kind: 'cholesky', ordering: 'nested-dissection' }).flops).toBeLessThan(1.3 * flops);
  }
});

test('a dissection that is many levels deep has the fronts of a plain elimination', () => {
  for (const A of [gallery('laplacian3d:13'), gallery('elasticity3d:7')]) {
    checkAnalysis(A, analysed(A, { kind: 'cholesky', ordering: 'nested-dissection' }));
  }
});

test('a triangular matrix has no fill, however its rows and columns are shuffled', () => {
  const [n, next] = [20_000, uniform(1)];
  const [rows, columns] = [shuffled(n, 2), shuffled(n, 3)];
  const A = build('f64', n, (add) => {
    for (const i of range(n))
      for (const j of [i, next() * i, next() * i]) add(rows[i], columns[Math.floor(j)], 0.1 + next());
  });
  expect(analysed(A, { kind: 'lu' })).toMatchObject({ entries: A.colIdx.length, flops: 0 });
});

test.each(['mesh2d:150', 'laplacian2d:60', 'diffusion3d:25', 'elasticity3d:10'])(
  'the prediction for %s is within a factor of 2 in entries and of 4 in flops',
  (name) => {
    const A = gallery(name);
    const [predicted, counted] = [atOnce(predictFactors(module, A)), analysed(A, { kind: 'cholesky' })];
    expect(Math.abs(Math.log2(predicted.entries / counted.entries))).toBeLessThan(1);
    expect(Math.abs(Math.log2(predicted.flops / counted.flops))).toBeLessThan(2);
  },
);

test('the prediction finds the diameter of a grid, and that trees and hubs hardly fill', () => {
  expect(atOnce(predictFactors(module, renumbered(gallery('laplacian2d:30')))).diameter).toBe(58);
  expect(
    atOnce(
      predictFactors(
        module,
        graph(0, () => {}),
      ),
    ),
  ).toEqual({ entries: 0, flops: 0, diameter: 0 });
  for (const A of [graph(9999, (join) => range(9998).map((i) => join(i + 1, i >> 1))), arrow(9999)]) {
    expect(atOnce(predictFactors(module, A)).entries).toBeLessThan(4 * A.rows);
  }
});

describe.each([
  ['diffusion3d:36', 'cholesky'],
  ['convection2d:250', 'lu'],
] as const)('the analysis of %s', (name, kind) => {
  const A = gallery(name);
  const options = { kind, ordering: 'nested-dissection' } as const;
  /** Much quicker to compare than the arrays themselves. */
  const bytesOf = (threads: number) => serialize(analysed(A, { ...options, threads }));

  test('is the same on any number of threads', async () => {
    const alone = bytesOf(1);
    expectWork(1000, 5);
    for (const threads of [2, 5, 5]) {
      await setTimeout(100);
      expect(bytesOf(threads).equals(alone)).toBe(true);
    }
  });

  test('can be given up after any share of its steps, and leaves nothing that disturbs the next', () => {
    const alone = bytesOf(1);
    const count = [...analyse(module, A, { ...options, threads: 1 })].length;
    expect(count).toBeGreaterThan(30);
    for (const share of [0.05, 0.2, 0.4, 0.6]) {
      const steps = analyse(module, A, { ...options, threads: 3 });
      for (let k = 0; k < share * count; k++) steps.next();
      steps.return(undefined as never);
    }
    expect(bytesOf(3).equals(alone)).toBe(true);
  });
});
