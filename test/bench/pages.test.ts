import { readFileSync } from 'node:fs';
import { expect, test } from 'vitest';
import { chart } from '../../dist/bench/report/chart.js';
import { pages } from '../../dist/bench/report/pages.js';

/** The formatter pads tables. */
const unpadded = (text: string) => text.replace(/ +/g, ' ').replace(/-{3,}/g, '---').replaceAll('\r', '');

test.each(Object.entries(pages()))('%s shows the committed results', (path, text) => {
  expect(unpadded(readFileSync(new URL(`../../${path}`, import.meta.url), 'utf8'))).toBe(unpadded(text));
});

test('the chart marks a loss, and keeps names as text', () => {
  const picture = chart({ GPU: [{ work: '<b> & c', peer: 'peer', speeds: [0.5, 8] }] });
  expect(picture).toContain('>&lt;b> &amp; c<');
  expect(picture).toContain('>2.00×<');
  expect(new Set(picture.match(/(?<=<circle.*fill=")#\w+/g)).size).toBe(2);
});
