import { existsSync, readFileSync } from 'node:fs';
import { join, posix } from 'node:path';
import { expect, test } from 'vitest';
import { ROOT } from '../support/package.js';
import { LINKS, PAGES, SAMPLES } from './pages.js';

function anchorsOf(target: string): string[] {
  const headings = PAGES.find(({ page }) => page === target)?.text.match(/(?<=^#+ ).*/gm) ?? [];
  return headings.map((heading) =>
    heading
      .toLowerCase()
      .replaceAll(/[^\p{L}\d -]/gu, '')
      .replaceAll(' ', '-'),
  );
}

test('every link leads to a file, and to a heading if it names one', () => {
  const works = ({ target, anchor }) => (anchor ? anchorsOf(target).includes(anchor) : existsSync(join(ROOT, target)));
  expect(LINKS.filter((link) => !works(link))).toEqual([]);
});

test.each([
  ['README.md', 'docs'],
  ['CONTRIBUTING.md', 'docs/internals'],
  ['bench/results/README.md', 'bench/results'],
])('%s links to every page in %s', (index, folder) => {
  const linked = [index, ...LINKS.filter(({ page }) => page === index).map(({ target }) => target)];
  const pages = PAGES.map(({ page }) => page).filter((page) => posix.dirname(page) === folder);
  expect(pages.filter((page) => !linked.includes(page))).toEqual([]);
});

test('the rows that CONTRIBUTING.md shows are those of the tables', () => {
  const rows = SAMPLES.filter(({ page, language }) => page === 'CONTRIBUTING.md' && language === 'text');
  const tableOf = (folder: string) => readFileSync(join(ROOT, 'src', folder, 'table.ts'), 'utf8');
  expect(tableOf('solvers')).toContain(rows[0].code);
  expect(tableOf('preconditioners')).toContain(rows[1].code);
});
