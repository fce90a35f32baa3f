/** The project's Markdown pages, and the samples in them. */
import { readdirSync, readFileSync } from 'node:fs';
import { join, posix } from 'node:path';
import { ROOT } from '../support/package.js';

const pagesIn = (folder: string) =>
  readdirSync(join(ROOT, folder)).flatMap((file) => (file.endsWith('.md') ? [`${folder}/${file}`] : []));

export const PAGES = [
  'README.md',
  'CHANGELOG.md',
  'CONTRIBUTING.md',
  ...['docs', 'docs/internals', 'bench/results'].flatMap(pagesIn),
].map((page) => ({ page, text: readFileSync(join(ROOT, page), 'utf8') }));

export const LINKS = PAGES.flatMap(({ page, text }) =>
  [...text.matchAll(/\]\((?!\w+:)([^)#\s]*)(?:#([^)]*))?\)/g)].map(([, path, anchor]) => ({
    page,
    target: path ? posix.join(posix.dirname(page), path) : page,
    anchor,
  })),
);

export const SAMPLES = PAGES.flatMap(({ page, text }) =>
  [...text.matchAll(/^( *)```(\w*)\n(.*?)^\1```$/gms)].map(({ 2: language, 3: code, index }) => ({
    page,
    place: `${page}:${text.slice(0, index).split('\n').length}`,
    language,
    code,
  })),
);
