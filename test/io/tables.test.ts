import fc from 'fast-check';
import { describe, expect, test } from 'vitest';
import { readMatrix, readVector } from '../../dist/io/index.js';
import { questionOf } from '../../dist/io/questions.js';
import { bytes, failure, inPieces, rowsOf } from './helpers.js';

const SMALL = [
  [1.5, 0],
  [-2, 4],
];

/** A slash stands for a new line. */
const file = (text, name = 'b.csv') => new File([text.replaceAll('/', '\n')], name);

/** The columns, one after another. */
const columnsIn = async (text, options?) => [...(await readVector(file(text), options)).values];

describe('text and CSV', () => {
  test.each([
    ['one column', '1.5\n-2\n4'],
    ["Excel's byte order mark, heading and line ends", '\ufeffLoad (kN)\r\n1.5\r\n-2\r\n4\r\n\r\n'],
    ['a title and empty columns', 'Loads of run 7,,\n,,\nb,,\n1.5,,\n-2,,\n4,,\n,,\n'],
    ['an empty first column', ',b\n,1.5\n,-2\n,4\n'],
    ['columns of words beside it', 'node,b,note\nA,1.5,checked\nB,-2,\nC,4,new\n'],
    ['a title and an empty quoted row', 'Loads\n""\nb\n1.5\n-2\n4\n'],
    ['a code fence', '```csv\nb\n1.5\n-2\n4\n```\n'],
    ['wide digits', '１．５\n-2\n4\n'],
    ['quotes', '"b"\n"1.5"\n"-2"\n"4"\n'],
    ['quoted decimal commas', '"1,5"\n-2\n4\n'],
    ['semicolons and decimal commas', 'sep=;\nb;\n1,5;\n-2;\n4;\n'],
    ["pandas's index", ',0\n0,1.5\n1,-2.0\n2,4.0\n'],
    ["R's write.csv", '"","x"\n"1",1.5\n"2",-2\n"3",4\n'],
    ["R's write.table", '"x"\n"1" 1.5\n"2" -2\n"3" 4\n'],
    ["Octave's save", '# Created by Octave\n# name: b\n# type: matrix\n# rows: 3\n# columns: 1\n 1.5\n -2\n 4\n\n\n'],
    ["MATLAB's save -ascii -tabs", '   1.5000000e+00\t\n  -2.0000000e+00\t\n   4.0000000e+00\t\n'],
    ['a typographic minus and a remark', '1.5 # first\n−2\n4D0\n'],
  ])('a vector is read from %s', async (_about, text) => {
    expect(await readVector(bytes(text))).toEqual({
      dtype: 'f64',
      rows: 3,
      cols: 1,
      values: Float64Array.of(1.5, -2, 4),
    });
  });

  test.each(['1.5,2\n3,4\n', '1.5 2\n3\t4\n', '1,5;2\n3;4\n', '1,5\t2\n3\t4\n', 'u, v\n1.5,\t2\n3,\t4\n'])(
    'the columns of %j come one after another',
    async (text) => {
      expect(await readVector(bytes(text))).toMatchObject({ rows: 2, cols: 2, values: Float64Array.of(1.5, 3, 2, 4) });
    },
  );

  test.each([
    ' (1.0e+00-2.0e+00j)\n (3.0e+00+0.0e+00j)\n',
    '1-2i\n3\n',
    '1.0 - 2.0im\n3.0 + 0.0im\n',
    '(1.0, -2.0)\n(3.0,0.0)\n',
  ])('%j is complex', async (text) => {
    expect(await readVector(bytes(text))).toMatchObject({ dtype: 'c128', values: Float64Array.of(1, -2, 3, 0) });
  });

  test.each([
    ['1,5\n2,25\n', /line 1: "1,5" could be two columns, or one number/],
    ['2\n3,75\n', /line 2: "3,75" is not a number; write a decimal point/],
    ['3,75\n2\n', /line 1: "3,75" is not a number; write a decimal point/],
    ['"1,234"\n"5,678"\n', /line 1: the comma in "1,234" could be decimal or mark thousands/],
    ['b\n1,234.5\n2,345.5\n', /line 2: .*thousands/],
    ['1.5x\n2\n', /line 1: "1.5x" is not a number/],
    ['b\nabout 1.5\n2\n', /line 2: "about 1.5" is not a number/],
    ['b\n""\n2\n', /line 2: a value is missing/],
    ['x,1.5\n2.5,3.5\n', /line 1: "x" is not a number.*--header/],
    ['a,b,c\n1.5,,2.5\n3.5,4.5,5.5\n', /line 2: a value is missing.*line 3, "3.5,4.5,5.5"/],
    ['NA\n2\n', /line 1: "NA" is not a number/],
    ['1\n#N/A\n2\n', /line 2: "#N\/A" is not a number/],
    ['1\n""\n2\n', /line 2: a value is missing/],
    ['1.0,\n,2.0\n', /line 1: a value is missing/],
    ['1 2\n3\n', /line 2: a value is missing/],
    ['1\n2\ntotal\n', /line 3: "total" is not a number/],
    ['just words\n', /no row of numbers/],
  ])('%j is refused, not guessed at', async (text, pattern) => {
    expect((await failure(readVector(bytes(text)))).message).toMatch(pattern);
  });

  test('a matrix is read from a table only if its name says so and it cannot be a list of entries', async () => {
    const named = (text) => new File([text], 'A.txt');
    expect(rowsOf(await readMatrix(named('1.5 0\n-2 4\n')))).toEqual(SMALL);
    expect((await failure(readMatrix(bytes('1.5 0\n-2 4\n')))).message).toMatch(/banner/);
    expect((await failure(readMatrix(named('1 1 1.5\n2 1 -2\n2 2 4\n1 2 0\n')))).message).toMatch(/A.txt: .*indices/);
  });
});

describe('the layout is settled from the heading and many rows', () => {
  test.each([
    ['node,load/1,0.5/2,1.5', [0.5, 1.5]],
    ['# node load/0 0.5/1 1.5', [0.5, 1.5]],
    ['node,load/1.0,0.5/2.0,1.5', [0.5, 1.5]],
    ['node,load/-,kN/1,0.5/2,1.5', [0.5, 1.5]],
    ['Wall 100/Roof 2.5/Slab 3.5', [100, 2.5, 3.5]],
    ['node,section,load/1A,IPE 200,0.5/1B,IPE 300,1.5', [0.5, 1.5]],
    ['"" "x"/"1" 0.5/"2" 1.5', [0.5, 1.5]],
    ['""\t"x"/"1"\t0.5/"2"\t1.5', [0.5, 1.5]],
    ['Node 1 0.5/Node 2 1.5', [0.5, 1.5]],
    ['node,load/#1,1.5/#2,2.5/c,3.5', [1.5, 2.5, 3.5]],
    ['node,load/#1,1.5/#2,2.5', [1.5, 2.5]],
    ['node,load/a,1.5/# b,2.5/c,3.5', [1.5, 3.5]],
    ['1.5,2/#3,4/5,6', [1.5, 5, 2, 6]],
    ['node,load/Wall; north,1.5/Roof,2.5/Slab,3.5', [1.5, 2.5, 3.5]],
    ['node,load/Wall # 2,1.5/Roof,2.5', [1.5, 2.5]],
    ['node;load/Wall, north;1,5/Roof;2,5', [1.5, 2.5]],
    ['load/–1.5/—2/‐3e–1', [-1.5, -2, -0.3]],
    ['a 1.5/b 2.5', [1.5, 2.5]],
    ['Loads of run 7 today/north wall 1.5/roof 2.5', [1.5, 2.5]],
    ['F1 = 10/F2 = 20', [10, 20]],
    ['0,1/1.5,2.5/3.5,4.5', [1.5, 3.5, 2.5, 4.5]],
    ['0\t1\t2/1.5\t2.0\t3.0', [1.5, 2, 3]],
    [',0,1/0,1,2/1,3,4', [1, 3, 2, 4]],
    ['0/1.5/2.5', [0, 1.5, 2.5]],
    ['0 1/1 0', [0, 1, 1, 0]],
    ['2000/1500/300', [2000, 1500, 300]],
    ['load/2024/1.5', [2024, 1.5]],
    ['a,3/b,1.5/c,2.5', [3, 1.5, 2.5]],
    ['part,load/Wall,1/Roof,2/Slab,3', [1, 2, 3]],
    ['b1,b2/1,2/2,4/3,6', [1, 2, 3, 2, 4, 6]],
    ['0 300/5 100', [0, 5, 300, 100]],
    ['Project,Bridge/node,load/,(kN)/a,1.5/b,2.5', [1.5, 2.5]],
    ['Loads, March run/part,load/a,1.5/b,2.5', [1.5, 2.5]],
    ['Loads/Run 7/1.5/2.5', [1.5, 2.5]],
    ['part,"load/(kN)"/a,1.5/b,2.5', [1.5, 2.5]],
    ['"p","q"/"a",1,2/"b",3,4', [1, 3, 2, 4]],
    ['| part | load |/|---|---|/| a | 1.5 |/| b | 2.5 |', [1.5, 2.5]],
  ])('%j is read', async (text, values) => {
    expect(await columnsIn(text)).toEqual(values);
  });

  test.each([
    ['node,p,q/a,,/b,1,2', /line 2: a value is missing/],
    ['node,load/a,TBD/b,2.5/c,3.5', /line 2: "TBD" .* a value is missing/],
    ['node,load/Wall,pending/Roof,2.5', /line 2: "pending" .* a value is missing/],
    ['node,p,q/Wall,open,pending/Roof,1,2', /line 2: "open"/],
    ['node,load/1,/2,', /line 2: a value is missing/],
    ['node,load/a,1 250/b,2 500', /line 2: "1 250" is not a number/],
    ['node;load/a;1 250/b;2 500', /line 2: "1 250" is not a number/],
    ['load/1.250,5/300,5', /line 2: .*one number with a comma/],
    ['load/$500/$300', /line 2: "\$500" is not a number/],
    ['node,cost,load/a,USD 1,2/b,USD 2,3', /line 2: "USD 1"/],
    ['node,p,q/a,,2/b,,3', /line 2: a value is missing/],
    ['node,load/a,1.5/b,2.5/Yhteensä,4', /line 4: .*totals/],
    ['load,note/1.5,/2.5,/4,total', /line 4: .*totals/],
    ['a,/b,2.5/c,3.5', /line 1: a value is missing/],
    ['node load/Wall/Roof 2.5/Slab 3.5', /line 2: a value is missing/],
    ['node,load/#1,/c,3.5', /line 2: a value is missing/],
    ['node,load/a,1.5/#b,2.5', /line 3: .* a comment or a row/],
    ['load/¥500/300/200', /line 2: "¥500" is not a number/],
    ['load/USD 500/300/200', /line 2: .*not a number/],
    ['a < 1/b < 2', /line 1: .*not a number/],
    ['node,p,q/a,<1,2/b,<1,3', /line 2: "<1" is not a number.*columns \(--column\).*"q"/],
    ['node,load/a,1,250.50/b,3,400.75', /line 2: .*one number with a comma/],
    ['node,load/a,1,250.50/b,400/c,300', /line 2: |line 3: /],
    ['load/1 250/2 500', /line 2: .*one number with a space/],
    ['1\u202f250/2\u202f500', /line 1: .*one number with a space/],
    ['node,load/a,1.5/b,2.5/Total,4', /line 4: .*totals/],
    ['node,load/a,1.5/Sum of loads,1.5', /line 3: .*totals/],
    ['node,load/a,1.5/b,2.5/,4', /line 4: .*totals/],
    ['load/1.5/2.5/-----/4.0', /line 5: .*totals/],
  ])('%j is refused', async (text, pattern) => {
    expect((await failure(readVector(file(text)))).message).toMatch(pattern);
  });

  test.each([
    ['Load case,3/a,1.5/b,2.5', [1.5, 2.5], [3, 1.5, 2.5]],
    ['part,2023,2024/a,1,2', [1, 2], [2023, 1, 2024, 2]],
    ['2023,2024/10.5,20', [10.5, 20], [2023, 10.5, 2024, 20]],
    ['2024/1.5/2.5', [1.5, 2.5], [2024, 1.5, 2.5]],
    ['0,1,2/3,4,5', [3, 4, 5], [0, 3, 1, 4, 2, 5]],
    ['10,20,30/0.5,1.5,2.5/1.5,2.5,3.5', [0.5, 1.5, 1.5, 2.5, 2.5, 3.5], [10, 0.5, 1.5, 20, 1.5, 2.5, 30, 2.5, 3.5]],
  ])('the option header settles %j', async (text, without, all) => {
    expect((await failure(readVector(file(text)))).message).toMatch(/line 1: .*header: true \(--header\)/);
    expect(await columnsIn(text, { header: true })).toEqual(without);
    expect(await columnsIn(text, { header: false })).toEqual(all);
  });

  test.each([
    'node,load/101,0.5/205,1.5',
    'Stab,load/1,0.5/2,1.5',
    'node,dof,load/1,1,0.5/1,2,1.5',
    'Survey,2024-05-01,3/note,load,p/7,0.5,<1/ok,1.5,2',
  ])('the option columns settles %j', async (text) => {
    expect((await failure(readVector(file(text)))).message).toMatch(/--column|--header/);
    expect(await columnsIn(text, { columns: ['load'] })).toEqual([0.5, 1.5]);
  });

  test('columns come in the order given, and a wrong one is an error that lists the headings', async () => {
    expect(await columnsIn('part,p,q/a,1,2/b,3,4', { columns: [2, 'p'] })).toEqual([2, 4, 1, 3]);
    const { message } = await failure(readVector(file('part,p,q/a,1,2'), { columns: ['r'] }));
    expect(message).toMatch(/no column "r".*"part", "p", "q"/);
  });

  test('a named column does not make half of a number a value', async () => {
    await failure(readVector(file('node,load/a,1,250.50/b,3,400.75'), { columns: ['load'] }));
    await failure(readVector(file('node,load/a,1,250.50/b,400/c,300'), { columns: ['load'] }));
  });

  test('a refusal carries its choices as data', async () => {
    const error = await failure(readVector(file('node,load/101,0.5/205,1.5')));
    expect(questionOf(error).choices).toEqual([{ option: 'columns', values: ['node', 'load'] }]);
  });

  test.each([
    ['node,load', (k) => `${k},0.5`, '7,0.5', /stop counting/],
    ['part,load', (k) => `p${k},0.5`, '7,0.5', /more numbers/],
    ['part,load', (k) => `p${k},0.5`, 'Total,1', /totals/],
    ['p,q', (k) => `${k}.5,0.5`, '7.5', /a value is missing/],
    ['p q', (k) => `${k}.5 0.5`, '7.5 1 2', /more numbers/],
  ])('rows past the sample are held to the layout of %j', async (heading, row, last, pattern) => {
    const text = [heading, ...Array.from({ length: 1500 }, (_, k) => row(k))].join('\r\n');
    expect((await readVector(inPieces(bytes(text), 999))).rows).toBe(1500);
    const { message } = await failure(readVector(bytes(`${text}\r\n${last}\r\n`)));
    expect([message.includes('line 1502:'), message]).toEqual([true, expect.stringMatching(pattern)]);
  });

  const tables = fc.record({
    separator: fc.constantFrom(',', ';', '\t', ' '),
    title: fc.constantFrom([], ['Loads of the bridge'], ['# a comment', '']),
    hasHeading: fc.boolean(),
    label: fc.constantFrom(undefined, 'n', '#', 'Wall'),
    rows: fc.integer({ min: 1, max: 3 }).chain((width) => {
      const row = fc.array(fc.integer({ min: -999, max: 999 }), { minLength: width, maxLength: width });
      return fc.array(row, { minLength: 2, maxLength: 6 });
    }),
  });

  function textOf({ separator, title, hasHeading, label, rows }, spoil = (cell, _i, _j) => cell) {
    const heading = [...(label ? ['part'] : []), ...rows[0].map((_, j) => `load${j}`)];
    const body = rows.map((row, i) => [
      ...(label ? [label + i] : []),
      ...row.map((v, j) => spoil((v / 4).toFixed(2), i, j)),
    ]);
    return bytes(
      [...title, ...[...(hasHeading ? [heading] : []), ...body].map((cells) => cells.join(separator))].join('\n'),
    );
  }

  test('any sound table is read', () =>
    fc.assert(
      fc.asyncProperty(tables, async (table) => {
        const expected = table.rows[0].flatMap((_, j) => table.rows.map((row) => row[j] / 4));
        expect([...(await readVector(textOf(table))).values]).toEqual(expected);
      }),
      { seed: 8, numRuns: 300 },
    ));

  test('a table with one spoilt value is refused, wherever that is', () =>
    fc.assert(
      fc.asyncProperty(
        tables,
        fc.nat(),
        fc.nat(),
        fc.constantFrom('TBD', '<1', '¥5', '1.5x', '#N/A', '""'),
        async (table, i, j, bad) => {
          const [row, column] = [i % table.rows.length, j % table.rows[0].length];
          await failure(readVector(textOf(table, (cell, r, c) => (r === row && c === column ? bad : cell))));
        },
      ),
      { seed: 9, numRuns: 600 },
    ));
});
