/** Host algebra beside SciPy's, and a product from host arrays beside a plain loop. A matrix is checked by its product with a vector. */
import { type Case, type Contender, runnerOf } from '#built/cli/bench/compare.js';
import { Cloth } from '#built/examples/cloth/springs.js';
import { randomValues } from '#built/gallery/random.js';
import { assembler, type CsrMatrix, gallery, matmul, multiply, multiplySync, type Values } from '#built/index.js';
import { expandPointers, type Triplets } from '#built/matrix/compress.js';
import { Python, requirePackage } from '../peers/python.js';
import { type Benchmark, benchmarkOf, type Comparison } from '../suite.js';

interface Probed<Input> {
  readonly input: Input;
  readonly probe: Values;
}

/** The loop that a user would write. */
export function plainProduct({ rows, rowPtr, colIdx, values }: CsrMatrix, x: Values): Float64Array {
  const y = new Float64Array(rows);
  for (let i = 0; i < rows; i++) {
    let sum = 0;
    for (let k = rowPtr[i]; k < rowPtr[i + 1]; k++) sum += values[k] * x[colIdx[k]];
    y[i] = sum;
  }
  return y;
}

function tripletProduct({ rows, rowIdx, colIdx, values }: Triplets, x: Values): Float64Array {
  const y = new Float64Array(rows);
  for (let k = 0; k < values.length; k++) y[rowIdx[k]] += values[k] * x[colIdx[k]];
  return y;
}

function probedCase<Input extends CsrMatrix | Triplets>(
  name: string,
  make: () => Input,
  expectedOf: (input: Input, probe: Values) => Float64Array,
): Case<Probed<Input>, Values> {
  return {
    name,
    dtype: 'f64',
    async build() {
      const input = make();
      const probe = randomValues('f64', input.cols, 1);
      const expected = expectedOf(input, probe);
      const largest = expected.reduce((most, value) => Math.max(most, Math.abs(value)), 0);
      const check = (answer: Values): object => {
        const wrong = expected.findIndex((value, i) => !(Math.abs(answer[i] - value) <= 1e-12 * largest));
        if (wrong >= 0) throw new Error(`wrong result: ${answer[wrong]} in row ${wrong}, not ${expected[wrong]}`);
        return {};
      };
      return {
        problem: { input, probe },
        size: { rows: input.rows, cols: input.cols, nnz: input.colIdx.length },
        check,
      };
    },
  };
}

/** `setUp` returns the work, whose result is the product with the probe or a matrix that gives it. */
function inProcess<Input>(
  name: string,
  setUp: (problem: Probed<Input>) => () => CsrMatrix | Values | Promise<Values>,
): Contender<Probed<Input>, Values> {
  const prepare: Contender<Probed<Input>, Values>['prepare'] = (problem) =>
    runnerOf(async () => {
      const work = setUp(problem);
      return {
        async run(times) {
          for (let k = 0; k < times; k++) await work();
        },
        async answer() {
          const result = await work();
          return 'format' in result ? plainProduct(result, problem.probe) : result;
        },
      };
    });
  return { name, prepare };
}

export const scipyAlgebra: Contender<Probed<CsrMatrix | Triplets>, Values> = {
  name: 'SciPy',
  prepare: ({ input, probe }) =>
    runnerOf(async (keep) => {
      await requirePackage('SciPy');
      const python = keep(new Python('algebra.py'));
      const { rows, colIdx, values } = input;
      const [load, first] = 'rowPtr' in input ? ['load_product', input.rowPtr] : ['load_triplets', input.rowIdx];
      await python.call(load, { rows, entries: colIdx.length }, [first, colIdx, values]);
      return {
        run: async (times) => void (await python.call('run', { times })),
        answer: () => python.call('apply', { rows }, [probe], rows),
      };
    }),
};

/** The triplets of a matrix that is assembled an edge at a time: a 2 by 2 matrix for each entry above the diagonal. */
function edgeTriplets(name: string): Triplets {
  const A = gallery(name);
  const rowOf = expandPointers(A.rowPtr);
  const edges = A.colIdx.map((_, k) => k).filter((k) => A.colIdx[k] > rowOf[k]);
  const [rowIdx, colIdx, values] = [
    new Int32Array(4 * edges.length),
    new Int32Array(4 * edges.length),
    new Float64Array(4 * edges.length),
  ];
  for (let t = 0; t < values.length; t++) {
    const k = edges[t >> 2];
    rowIdx[t] = t & 2 ? A.colIdx[k] : rowOf[k];
    colIdx[t] = t & 1 ? A.colIdx[k] : rowOf[k];
    values[t] = rowIdx[t] === colIdx[t] ? -A.values[k] : A.values[k];
  }
  return { dtype: 'f64', rows: A.rows, cols: A.cols, rowIdx, colIdx, values };
}

export function tripletsOf(cloth: Cloth): Triplets {
  cloth.linearize();
  const { rows, cols, rowIdx, colIdx } = cloth.pattern;
  return {
    dtype: 'f64',
    rows,
    cols,
    rowIdx: Int32Array.from(rowIdx),
    colIdx: Int32Array.from(colIdx),
    values: cloth.values,
  };
}

export const squareCase = (name: string): Case<Probed<CsrMatrix>, Values> =>
  probedCase(
    `matmul ${name}`,
    () => gallery(name),
    (A, x) => plainProduct(A, plainProduct(A, x)),
  );

export const assemblyCase = (name: string, make = (): Triplets => edgeTriplets(name)): Case<Probed<Triplets>, Values> =>
  probedCase(`assemble ${name}`, make, tripletProduct);

const SQUARING = [
  inProcess<CsrMatrix>(
    'sparsolve',
    ({ input: A }) =>
      () =>
        matmul(A, A),
  ),
  scipyAlgebra,
];

function assembling(name: string, reuses: boolean): Contender<Probed<Triplets>, Values> {
  return inProcess(name, ({ input: { values, ...positions } }) => {
    const { assemble } = assembler(positions);
    const out = reuses ? assemble(values) : undefined;
    return () => assemble(values, { out });
  });
}

const ASSEMBLING = [assembling('sparsolve', false), assembling('sparsolve-out', true), scipyAlgebra];

const MULTIPLYING = [
  inProcess<CsrMatrix>(
    'sparsolve',
    ({ input, probe }) =>
      () =>
        multiply(input, probe),
  ),
  inProcess<CsrMatrix>('sparsolve-out', ({ input, probe }) => {
    const out = new Float64Array(input.rows);
    return () => multiplySync(input, probe, { out });
  }),
  inProcess<CsrMatrix>(
    'JS loop',
    ({ input, probe }) =>
      () =>
        plainProduct(input, probe),
  ),
];

export function multiplyBenchmark(name: string): Benchmark {
  const testCase = probedCase(`multiply ${name}`, () => gallery(name), plainProduct);
  return benchmarkOf(testCase, MULTIPLYING);
}

export const algebra: Comparison = {
  title: 'Products and assembly from host arrays',
  libraries: { cpu: [] },
  benchmarks: () => [
    ...['mesh2d:1000', 'diffusion3d:60'].map((name) => benchmarkOf(squareCase(name), SQUARING)),
    ...[assemblyCase('mesh2d:1000'), assemblyCase('cloth:100', () => tripletsOf(new Cloth(100)))].map((one) =>
      benchmarkOf(one, ASSEMBLING),
    ),
    multiplyBenchmark('mesh2d:1000'),
  ],
  cells: ({ rows, nnz }) => ({ Rows: String(rows), 'Entries given': String(nnz) }),
};
