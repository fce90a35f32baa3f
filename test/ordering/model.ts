/** Seeded patterns, and plain checks of everything that an analysis promises. */
import fc from 'fast-check';
import { expect } from 'vitest';
import { type Analysis, type AnalysisOptions, analyse, type EntryLists } from '../../dist/direct/analysis/index.js';
import { atOnce } from '../../dist/matrix/steps.js';
import type { CsrMatrix } from '../../dist/matrix/types.js';
import { loadOrdering } from '../../dist/ordering/index.js';
import { build, entriesOf, range } from '../factor/model.js';
import { uniform } from '../support/random.js';

export const module = await loadOrdering();

export const analysed = (A: CsrMatrix, options: AnalysisOptions) => atOnce(analyse(module, A, options));

export function shuffled(n: number, seed: number): Int32Array {
  const next = uniform(seed);
  return Int32Array.from(
    range(n)
      .map((i) => [next(), i])
      .sort((a, b) => a[0] - b[0]),
    ([, i]) => i,
  );
}

/** Nodes of `block` rows that are joined to near nodes or to any, with some of the diagonal and of the mirrors missing. */
export function shapes(most: number) {
  return fc.record({
    nodes: fc.integer({ min: 1, max: most }),
    block: fc.constantFrom(1, 1, 2, 3),
    links: fc.constantFrom(0, 0.5, 1, 2, 4),
    reach: fc.constantFrom(3, 20, 1e6),
    hubs: fc.constantFrom(0, 0, 2),
    hollow: fc.constantFrom(0, 0, 0.3, 1),
    oneSided: fc.constantFrom(0, 0, 0.1, 1),
    seed: fc.nat(1e6),
  });
}

export type Shape = ReturnType<typeof shapes> extends fc.Arbitrary<infer T> ? T : never;

/** Where a symmetric matrix lacks a mirror, the entry is a stored zero. */
export function matrixOf({ nodes, block, links, reach, hubs, hollow, oneSided, seed }: Shape, isSymmetric: boolean) {
  const next = uniform(seed);
  const value = () => 10 ** (4 * next() - 2);
  return build('f64', nodes * block, (add) => {
    const join = (u: number, v: number) => {
      const hasMirror = next() >= oneSided;
      for (const i of range(block).map((r) => u * block + r)) {
        for (const j of range(block).map((c) => v * block + c)) {
          const a = value();
          add(i, j, isSymmetric && !hasMirror ? 0 : a);
          if (hasMirror) add(j, i, isSymmetric ? a : value());
        }
      }
    };
    for (const u of range(nodes)) if (next() >= hollow) join(u, u);
    for (const _ of range(Math.round(links * nodes))) {
      const u = Math.floor(next() * nodes);
      join(u, (u + Math.floor(next() * reach)) % nodes);
    }
    for (const _ of range(hubs)) for (const v of range(nodes)) join(seed % nodes, v);
  });
}

export function inverse(permutation: Int32Array): Int32Array {
  const result = new Int32Array(permutation.length).fill(-1);
  for (const [k, i] of permutation.entries()) result[i] = k;
  expect(result).not.toContain(-1);
  return result;
}

/** For each position in a front, the later rows of its column of L, by eliminating the graph one vertex at a time. */
function eliminate(A: CsrMatrix, { n, rowOrder, columnOrder, fronts, pairs }: Analysis): Set<number>[] {
  const [rowAt, columnAt] = [inverse(rowOrder), inverse(columnOrder)];
  const inFronts = (k: number) => k >= fronts.pivotPtr[0] && k < fronts.pivotPtr[fronts.count];
  const withPartner = (k: number) => (pairs?.[k] ? [k, k + 1] : pairs?.[k - 1] ? [k - 1, k] : [k]);
  const columns = range(n).map((k) => new Set(pairs?.[k] ? [k + 1] : []));
  for (const [i, j] of entriesOf(A)) {
    if (!inFronts(rowAt[i]) || !inFronts(columnAt[j])) continue;
    for (const k of withPartner(rowAt[i])) {
      for (const l of withPartner(columnAt[j])) if (k !== l) columns[Math.min(k, l)].add(Math.max(k, l));
    }
  }
  for (const column of columns) {
    const first = Math.min(...column);
    for (const row of column) if (row !== first) columns[first].add(row);
  }
  return columns;
}

const listed = (lists: EntryLists | undefined, k: number) =>
  lists
    ? range(lists.ptr[k + 1] - lists.ptr[k]).map((e) => ({
        source: lists.source[lists.ptr[k] + e],
        index: lists.index[lists.ptr[k] + e],
      }))
    : [];

export function checkAnalysis(A: CsrMatrix, analysis: Analysis): void {
  const { n, kind, fronts, upper, lower, outside, pairs } = analysis;
  const { count, pivotPtr, rowPtr, parent, first } = fronts;
  const columns = eliminate(A, analysis);
  const sides = kind === 'lu' ? 2 : 1;
  const pivotsOf = (f: number) => range(pivotPtr[f + 1] - pivotPtr[f]).map((k) => pivotPtr[f] + k);
  const rowsOf = (f: number) => [...fronts.rows.subarray(rowPtr[f], rowPtr[f + 1])];
  const indices = range(count).map((f) => [...pivotsOf(f), ...rowsOf(f)]);
  const placed: string[] = [];
  const sums = { entries: 0, storedEntries: 0, flops: 0, stackEntries: 0, largestFront: 0 };
  const stack: number[] = [];
  const updateOf = (f: number) => (sides * rowsOf(f).length * (rowsOf(f).length + 1)) / 2;
  const [found, wanted]: unknown[][] = [[], []];
  for (const f of range(count)) {
    const needed = new Set(pivotsOf(f).flatMap((k) => [...columns[k]].filter((row) => row >= pivotPtr[f + 1])));
    const rows = [...needed].sort((a, b) => a - b);
    const inParent = [...fronts.inParent.subarray(rowPtr[f], rowPtr[f + 1])].map((local) => indices[parent[f]][local]);
    const held = [...stack, f].reduce((sum, c) => sum + updateOf(c), 0);
    let start = f;
    while (stack.length > 0 && parent[stack[stack.length - 1]] === f) start = first[stack.pop() as number];
    if (parent[f] >= 0) stack.push(f);
    found.push([
      rowsOf(f),
      inParent,
      parent[f] < 0,
      first[f],
      pivotsOf(f).length > 0,
      pairs?.[pivotPtr[f + 1] - 1] ?? 0,
    ]);
    wanted.push([rows, rows, rows.length === 0, start, true, 0]);
    for (const [local, k] of pivotsOf(f).entries()) {
      for (const { source, index } of listed(upper, k)) placed.push(`${source}: ${k} ${indices[f][index]}`);
      for (const { source, index } of listed(lower, k)) placed.push(`${source}: ${indices[f][index]} ${k}`);
      const length = indices[f].length - local;
      sums.entries += 1 + sides * columns[k].size;
      sums.storedEntries += 1 + sides * (length - 1);
      sums.flops += sides * length ** 2;
    }
    sums.stackEntries = Math.max(sums.stackEntries, held);
    sums.largestFront = Math.max(sums.largestFront, indices[f].length);
  }
  expect(found).toEqual(wanted);
  expect(stack).toEqual([]);

  for (const k of range(n)) {
    const entries = listed(outside, k);
    for (const { source, index } of entries) placed.push(`${source}: ${k} ${index}`);
    sums.entries += entries.length;
    sums.storedEntries += entries.length;
    if (k >= pivotPtr[0] && k < pivotPtr[count])
      expect(entries.filter(({ index }) => index >= pivotPtr[0])).toEqual([]);
    else expect([entries.at(-1)?.index, A.values[entries[entries.length - 1].source] !== 0]).toEqual([k, true]);
  }
  expect(analysis).toMatchObject(sums);
  const [rowAt, columnAt] = [inverse(analysis.rowOrder), inverse(analysis.columnOrder)];
  const entries = entriesOf(A).flatMap(([i, j], source) =>
    kind === 'lu' || columnAt[j] >= rowAt[i] ? [`${source}: ${rowAt[i]} ${columnAt[j]}`] : [],
  );
  expect(placed.sort()).toEqual(entries.sort());
}
