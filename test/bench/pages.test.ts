import { cpSync, readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { pathToFileURL } from 'node:url';
import { describe, expect, test } from 'vitest';
import { chart } from '../../dist/bench/report/chart.js';
import { times, withFigures } from '../../dist/bench/report/figures.js';
import { pages, publish } from '../../dist/bench/report/pages.js';

import { SUITES } from '../../dist/bench/suites.js';

import { ROOT } from '../support/package.js';
import { scratchFolders } from '../support/scratch.js';

/** The formatter pads tables. */
const unpadded = (text: string) => text.replace(/ +/g, ' ').replace(/-{3,}/g, '---').replaceAll('\r', '');

test.each(Object.entries(pages()))('%s shows the committed results', (path, text) => {
  expect(unpadded(readFileSync(new URL(`../../${path}`, import.meta.url), 'utf8'))).toBe(unpadded(text));
});

test('the chart marks a loss, and keeps names as text', () => {
  const cases = [0.5, 8].map((speed) => ({ rows: 1, speed }));
  const picture = chart({ GPU: [{ work: '<b> & c', peer: 'peer', hardware: 'card', cases }] });
  expect(picture).toContain('>&lt;b> &amp; c<');
  expect(new Set(picture.match(/(?<=<circle.*fill=")#\w+/g)).size).toBe(2);
});

test('a ratio is never rounded up', () => {
  expect([0.999, 1, 2.3, 9.99, 28.7].map(times)).toEqual(['0.99×', '1.0×', '2.3×', '9.9×', '28×']);
});

test('a page cannot ask for figures that are not made', () => {
  expect(() => withFigures('<!-- figures: gone -->old<!-- end -->', {})).toThrow('"gone"');
});

describe('publishing', () => {
  const newFolder = scratchFolders();

  /** A copy of the results and the pages, into which `add` publishes each value as a file. */
  function copy() {
    const folder = newFolder();
    for (const path of ['README.md', 'docs/speed.md', 'bench/results']) {
      cpSync(join(ROOT, path), join(folder, path), { recursive: true });
    }
    const add = (...results: unknown[]) => {
      const files = results.map((_, k) => join(folder, `${k}.json`));
      for (const [k, file] of files.entries()) writeFileSync(file, JSON.stringify(results[k]));
      publish(files, pathToFileURL(`${folder}/`));
    };
    return { add, read: (path: string) => readFileSync(join(folder, path), 'utf8') };
  }

  const CPU = JSON.parse(readFileSync(join(ROOT, 'bench/results/cpu.json'), 'utf8'));
  const PLATE = CPU.find((m) => m.suite === 'auto-systems' && m.case === 'plate');
  const withOurs = (ours: object) => ({
    ...PLATE,
    hardware: 'Other(R) CPU, 1 thread',
    entries: [
      { contender: 'sparsolve', ...ours },
      { contender: 'SuiteSparse', status: 'timed', ms: 1 },
    ],
  });

  test('a case takes the place of its earlier self, and the README shows its ratio and its machine', () => {
    const { add, read } = copy();
    add([withOurs({ status: 'timed', ms: 100 })]);
    expect(JSON.parse(read('bench/results/cpu.json'))).toHaveLength(CPU.length);
    expect(read('README.md')).toMatch(/Other, 1 thread.* \| SuiteSparse \| .* \| 0\.01× \|/);
  });

  test('a case in which we fail is the worst', () => {
    const { add, read } = copy();
    add([withOurs({ status: 'failed', reason: 'wrong' })]);
    expect(read('README.md')).toMatch(/SuiteSparse \| \d+ of 14 \| .* \| \d+ failed \|/);
  });

  test('a report gets a page, to which the index links', () => {
    const { add, read } = copy();
    add({ name: 'new', title: 'New', command: 'new', host: 'here', date: 'today', rows: [['ms'], [3]] });
    expect(read('bench/results/new.md')).toContain('| 3 |');
    expect(read('bench/results/README.md')).toContain('[New](new.md)');
  });

  test('a file that holds no results is refused before anything is written', () => {
    const { add, read } = copy();
    expect(() => add([withOurs({ status: 'timed', ms: 100 })], { name: 'sparsolve' })).toThrow('1.json does not hold');
    expect(JSON.parse(read('bench/results/cpu.json'))).toEqual(CPU);
  });
});

test('the page on benchmarks names every suite', () => {
  const page = readFileSync(join(ROOT, 'docs/internals/benchmarks.md'), 'utf8');
  expect(Object.keys(SUITES).filter((name) => !page.includes(`\`${name}\``))).toEqual([]);
});
