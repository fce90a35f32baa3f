import { describe, expect, test } from 'vitest';
import { readMatrix, readVector } from '../../dist/io/index.js';
import { bytes, failure, inPieces, market, rowsOf } from './helpers.js';

const SMALL = [
  [1.5, 0],
  [-2, 4],
];
const BANNER = '%%MatrixMarket matrix coordinate real general';

describe('Matrix Market', () => {
  test.each([
    ['old Macintosh line ends', `${BANNER}\r2 2 3\r1 1 1.5\r2 1 -2\r2 2 4\r`],
    [
      'comments before the banner, among the entries and after one',
      `% mine\n\n${BANNER}\n2 2 3\n1 1 1.5 % a\n% b\n2 1 -2\n2 2 4\n%`,
    ],
    ['indices that numpy.savetxt printed as reals', `${BANNER}\n2.0 2.0 3.0\n1.0e+00 1.0e+00 1.5\n2.0 1 -2\n+2 02 4\n`],
    ['the Ctrl-Z of DOS', `${BANNER}\r\n2 2 3\r\n1 1 1.5\r\n2 1 -2\r\n2 2 4\r\n\x1a`],
    ['spaces that do not break', `${BANNER}\n2 2 3\n1\u00a01\u00a01.5\n2 1 -2\n2 2 4\n`],
  ])('%s make no difference', async (_about, text) => {
    expect(rowsOf(await readMatrix(bytes(text)))).toEqual(SMALL);
  });

  test('a symmetric file may take each entry from either triangle', async () => {
    const A = await readMatrix(market('coordinate real symmetric', '3 3 2', '2 1 5', '2 3 7'));
    expect(rowsOf(A).flat()).toEqual([0, 5, 0, 5, 0, 7, 0, 7, 0]);
  });

  test('a Hermitian array is conjugated above its diagonal, and may hold Fortran pairs', async () => {
    const A = await readMatrix(market('array complex hermitian', '2 2', '1 0', ' ( 2.0, 3.0)', '4 0'));
    expect(rowsOf(A).flat(2)).toEqual([1, 0, 2, -3, 2, 3, 4, 0]);
  });

  test('a real or pattern file can be read as complex, but not the reverse', async () => {
    const A = await readMatrix(market('coordinate pattern symmetric', '2 2 1', '2 1'), { dtype: 'c64' });
    expect(A.values).toEqual(Float32Array.of(1, 0, 1, 0));
    const complex = market('array complex general', '1 1', '1 2');
    expect((await failure(readMatrix(complex, { dtype: 'f32' }))).message).toMatch(/complex.*c64/);
  });

  test.each([
    ['coordinate real skew-symmetric', ['2 2 1', '1 1 3'], /line 3: the diagonal/],
    ['coordinate real general', ['2 2 1', '1.5 1 3'], /line 3: the row index "1.5"/],
    ['coordinate real general', ['2 2 1', '1 1-3'], /line 3: the value is missing/],
    ['coordinate real general', ['2 2', '1 1 3'], /line 2: the size line/],
    ['coordinate real general', ['2 -2 0'], /line 2: .*negative/],
    ['coordinate real', ['2 2 0'], /line 1: .*no symmetry/],
    ['array real general', ['2 2', '1 2', '3 4'], /line 3: unexpected extra field/],
    ['array pattern general', ['1 1'], /line 1: a pattern/],
  ])('a faulty %s file is refused at its line: %j', async (keywords, lines, pattern) => {
    expect((await failure(readMatrix(market(keywords, ...lines)))).message).toMatch(pattern);
  });

  test.each([1, 7, 4096])('lines are counted right when CR LF is split across chunks of %i bytes', async (size) => {
    const text = `${BANNER}\r\n9 9 2001\r\n${'1 2 3\r\n'.repeat(2000)}1 2 x\r\n`;
    expect((await failure(readMatrix(inPieces(bytes(text), size)))).message).toContain('line 2003:');
  });
});

describe('Harwell-Boeing', () => {
  const file = (type, formats, ...lines) => bytes(`Title\n 3 1 1 1\n${type}\n${formats}\n${lines.join('\n')}\n`);
  const real = (format, ...values) => file('RUA 2 2 3 0', `(3I2) (3I2) ${format}`, ' 1 3 4', ' 1 2 2', ...values);

  test.each([
    ['an implied decimal point', '(3F5.2)', ['  150 -200  400']],
    ['a scale factor without an exponent', '(1P,3F6.1)', ['  15.0 -20.0  40.0']],
    ['a blank for the sign of the exponent', '(3E9.2)', [' 0.15E 01-0.20E 01 0.40E 01']],
    ['card numbers after the fields', '(2E8.1)', [' 1.5E+00-2.0E+00  CARD0001', ' 4.0E+00          CARD0002']],
    ['a format that starts again at its last group', '(2X,1(ES8.1E2))', ['xx 1.5E+00', '-2.0E+00', ' 4.0E+00']],
    ['fields that ignore their widths', '(3e26.18)', ['1.5 -2.0 4.0']],
  ])('values may have %s', async (_about, format, values) => {
    expect(rowsOf(await readMatrix(real(format, ...values)))).toEqual(SMALL);
  });

  test("SciPy's fields, which are a column too narrow, may touch", async () => {
    const A = await readMatrix(real('(3E11.2)', '  1.50E+00-2.00E-100  4.00E+00'));
    expect([...A.values]).toEqual([1.5, -2e-100, 4]);
  });

  test.each([
    ['psa 2 2 1 0', [], [0, 1, 1, 0]],
    ['iza 2 2 1 0', ['   7'], [0, -7, 7, 0]],
    ['cha 2 2 1 0', ['   7  -3'], [0, 0, 7, 3, 7, -3, 0, 0]],
  ])('type %s is completed from its triangle', async (type, values, expected) => {
    const A = await readMatrix(file(type, '(3I2) (3I2) (2I4)', ' 1 2 2', ' 2', ...values));
    expect(rowsOf(A).flat(2)).toEqual(expected);
  });

  test('readVector takes the right-hand side', async () => {
    const b = await readVector(new URL('../fixtures/files/hb-fields-touch.rsa', import.meta.url));
    expect(b).toEqual({ dtype: 'f64', rows: 3, cols: 1, values: Float64Array.of(3, 6, 8) });
    expect((await readMatrix(new URL('../fixtures/files/hb-fields-touch.rsa', import.meta.url))).rhs).toEqual(b);
  });

  test.each([
    [real('(3E8.1)', ' 1.5E+00-2.0E+00'), /line 7: a value is missing/],
    [real('(3E8.1)', ' 1.5E+00-2.0E+00 4.0E+01').subarray(0, -2), /line 7: the file is truncated/],
    [real('(3E8.1)'), /truncated: expected 3 values, found 0/],
    [real('(3A8)', ''), /line 4: the Fortran format/],
    [real('(99999(99999E8.1))', ''), /line 4: the Fortran format/],
    [file('PUA 2 2 1 0', '(3I2) (3I2)', ' 0 1 1', ' 1'), /line 5: column pointers start at 1/],
    [file('PUA 2 2 1 0', '(3I2) (3I2)', ' 1 2 3', ' 1'), /line 5: column pointer 3/],
    [file('PUA 2 2 1 0', '(3I2) (3I2)', ' 1 2 2', ' 3'), /line 6: row index 3 is out of range/],
  ])('fault %# is refused at its line', async (data, pattern) => {
    expect((await failure(readMatrix(data))).message).toMatch(pattern);
  });
});

test.each([
  [Buffer.from('\ufeff1.5\n', 'utf16le'), /UTF-16/],
  [bytes('MATLAB 5.0 MAT-file, Platform: GLNXA64'), /MATLAB/],
  [bytes('BZh91AY&SY'), /bzip2/],
  [Uint8Array.of(1, 0, 2, 0), /not text/],
])('foreign file %# is refused by name', async (data, pattern) => {
  expect((await failure(readVector(data))).message).toMatch(pattern);
});
