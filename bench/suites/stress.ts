/** How long an abort can take, and what too many threads cost, each beside its target. */
import { availableParallelism } from 'node:os';
import { Option } from 'commander';
import { figure } from '#built/cli/bench/table.js';
import { median } from '#built/cli/report.js';
import { randomValues } from '#built/gallery/random.js';
import {
  createSolver,
  type Device,
  eigs,
  gallery,
  type Matrix,
  openDevice,
  type SolverOptions,
  solve,
  type Values,
} from '#built/index.js';
import { saveReport } from '../report/reports.js';
import type { Standalone } from '../suite.js';

interface Options {
  readonly backend: Device['backend'];
  readonly tiny?: boolean;
  readonly out?: string;
}

interface Figure {
  readonly name: string;
  readonly system: string;
  readonly value: number;
  readonly unit: 'ms' | '×';
  /** The most that it may be. */
  readonly target?: number;
}

interface System {
  readonly name: string;
  readonly A: Matrix;
  readonly b: Values;
}

const ABORT_MS = 100;
const SLOWDOWN = 2;

/** Work that lasts longer is aborted. */
const WATCHED_MS = { setUp: 2000, solve: 400, call: 5000 };

const PAIRS = [
  ['cg', 'jacobi'],
  ['lsqr', 'none'],
  ['minres', 'block-jacobi'],
  ['cg', 'chebyshev'],
  ['cg', 'amg'],
  ['cg', 'ic0'],
  ['bicgstab', 'ilu0'],
  ['gmres', 'lu'],
] as const;

interface LongCall {
  readonly name: string;
  readonly family: string;
  /** On the CPU, and on a GPU. */
  readonly sides: readonly [number, number];
  /** WebGPU has no factors, and no eigenpairs in double precision. */
  readonly suitsWebGpu?: boolean;
  run(system: System, options: Pick<SolverOptions, 'backend' | 'signal'>): Promise<unknown>;
}

const solving =
  (choice: SolverOptions): LongCall['run'] =>
  ({ A, b }, options) =>
    solve(A, b, { ...choice, ...options });

/** Calls with several phases, each of which must look at the signal. They take about a second. */
const LONG_CALLS: readonly LongCall[] = [
  { name: 'cholesky', family: 'diffusion3d', sides: [44, 80], run: solving({ method: 'cholesky' }) },
  { name: 'ldl', family: 'stokes3d', sides: [20, 36], run: solving({ method: 'ldl' }) },
  { name: 'lu', family: 'convection2d', sides: [500, 1000], run: solving({ method: 'lu' }) },
  {
    name: 'minres with schur',
    family: 'stokes3d',
    sides: [40, 63],
    suitsWebGpu: true,
    run: solving({ method: 'minres', preconditioner: 'schur', maxIterations: 20 }),
  },
  {
    name: 'solveMany of 64',
    family: 'diffusion2d',
    sides: [400, 700],
    async run({ A, b }, options): Promise<unknown> {
      using solver = await createSolver(A, { ...options, method: 'cholesky' });
      return await solver.solveMany(Array<Values>(64).fill(b), { signal: options.signal });
    },
  },
  {
    name: 'eigs by Lanczos',
    family: 'diffusion2d',
    sides: [400, 1000],
    run: ({ A }, options) => eigs(A, { ...options, k: 20, which: { near: 0.1 } }),
  },
  {
    name: 'eigs by LOBPCG',
    family: 'diffusion3d',
    sides: [60, 100],
    run: ({ A }, options) => eigs(A, { ...options, k: 20, preconditioner: 'amg', maxIterations: 5 }),
  },
];

function systemOf(name: string): System {
  const A = gallery(name);
  return { name, A, b: randomValues(A.dtype, A.rows, 1) };
}

/**
 * Runs work, aborts it after a while, and finds the worst moment at which an abort could have come: one that is due
 * just after a turn of the event loop is `heard` at the next turn, and the work has `stopped` when it next looks.
 */
async function watch(
  ms: number,
  work: (signal: AbortSignal) => Promise<unknown>,
): Promise<Record<'heard' | 'stopped' | 'actual', number>> {
  const controller = new AbortController();
  const { signal } = controller;
  const worst = { heard: 0, stopped: 0, actual: 0 };
  const due = performance.now() + ms;
  let [lastTurn, unseenSince, isRunning] = [performance.now(), Infinity, true];
  const noteTurn = (): void => {
    worst.heard = Math.max(worst.heard, performance.now() - lastTurn);
    [unseenSince, lastTurn] = [Math.min(unseenSince, lastTurn), performance.now()];
  };
  const noteLook = (): void => {
    worst.stopped = Math.max(worst.stopped, performance.now() - unseenSince);
    unseenSince = Infinity;
  };
  const turn = (): void => {
    if (!isRunning) return;
    noteTurn();
    if (lastTurn >= due) controller.abort();
    setImmediate(turn);
  };
  signal.throwIfAborted = (): void => {
    noteLook();
    AbortSignal.prototype.throwIfAborted.call(signal);
  };
  setImmediate(turn);
  await work(signal).catch((error: unknown) => {
    if (error !== signal.reason) throw error;
    worst.actual = performance.now() - due;
  });
  isRunning = false;
  noteTurn();
  noteLook();
  return worst;
}

/** A set-up rejects when it has stopped, and a solve as soon as the abort is heard. */
async function* aborts({ backend, tiny }: Options): AsyncGenerator<Figure> {
  const [large, larger, small] = (tiny ? [16, 16, 12] : [1000, 2000, 250]).map((side) => `diffusion2d:${side}`);
  const [usual, factorable] = [systemOf(large), systemOf(small)];
  const streamed = backend === 'cuda' ? systemOf(larger) : usual;
  for (const [method, preconditioner] of PAIRS) {
    const options: SolverOptions = { backend, method, preconditioner, rtol: 0 };
    const name = `${method} with ${preconditioner}`;
    const isFactored = preconditioner === 'ic0' || preconditioner === 'ilu0' || preconditioner === 'lu';
    const system = isFactored ? usual : streamed;

    // Exact factors of the large system would take minutes.
    const solved = preconditioner === 'lu' ? factorable : system;
    // This is also the warm-up: the first use of a kernel compiles it, which cannot be aborted.
    using solver = await createSolver(solved.A, options);
    await solver.solve(solved.b, { maxIterations: 1 });
    const setUp = await watch(WATCHED_MS.setUp, async (signal) =>
      (await createSolver(system.A, { ...options, signal })).dispose(),
    );
    yield {
      name: `abort set-up of ${name}`,
      system: system.name,
      value: Math.max(setUp.stopped, setUp.actual),
      unit: 'ms',
      target: ABORT_MS,
    };
    const run = await watch(WATCHED_MS.solve, (signal) => solver.solve(solved.b, { signal }));
    yield {
      name: `abort solve of ${name}`,
      system: solved.name,
      value: Math.max(run.heard, run.actual),
      unit: 'ms',
      target: ABORT_MS,
    };
    const began = performance.now();
    await solver.solveMany([]);
    yield {
      name: '  until the device is idle',
      system: solved.name,
      value: Math.max(run.stopped, run.actual + performance.now() - began),
      unit: 'ms',
    };
  }
}

/** A run before the timed one compiles the kernels, which cannot be aborted. A small system would not reach them all. */
async function* longCalls({ backend, tiny }: Options): AsyncGenerator<Figure> {
  for (const { name, family, sides, suitsWebGpu, run } of LONG_CALLS) {
    if (backend === 'webgpu' && !suitsWebGpu) continue;
    const system = systemOf(`${family}:${tiny ? 8 : sides[backend === 'cpu' ? 0 : 1]}`);
    await run(system, { backend });
    const { stopped, actual } = await watch(WATCHED_MS.call, (signal) => run(system, { backend, signal }));
    yield {
      name: `abort ${name}`,
      system: system.name,
      value: Math.max(stopped, actual),
      unit: 'ms',
      target: ABORT_MS,
    };
  }
}

/** The back end runs no more threads than there are cores, so this shows what asking for more costs. */
async function* crowding({ tiny }: Options): AsyncGenerator<Figure> {
  const cases = [
    ['diffusion2d', tiny ? 10 : 256, 'jacobi'],
    ['diffusion2d', tiny ? 8 : 64, 'jacobi'],
    ['mesh2d', tiny ? 10 : 256, 'amg'],
    ['diffusion3d', tiny ? 5 : 64, 'jacobi'],
  ] as const;
  const threads = 4 * availableParallelism();
  for (const [family, side, preconditioner] of cases) {
    const { name: system, A, b } = systemOf(`${family}:${side}`);
    using one = await createSolver(A, { backend: 'cpu', method: 'cg', preconditioner, threads: 1 });
    using crowd = await createSolver(A, { backend: 'cpu', method: 'cg', preconditioner, threads });
    const slowdown = async (): Promise<number> => {
      const [alone, crowded] = [await one.solve(b), await crowd.solve(b)];
      if (alone.converged && alone.residual === crowded.residual) return crowded.solveMs / alone.solveMs;
      throw new Error(`${system}: the solves differ or fail`);
    };
    const ratios: number[] = [];
    while (ratios.length < 7) ratios.push(await slowdown());
    const name = `asking for ${threads} threads over 1, cg with ${preconditioner}`;
    yield { name, system, value: median(ratios), unit: '×', target: SLOWDOWN };
  }
}

async function main(options: Options): Promise<void> {
  const { backend, out } = options;
  using device = await openDevice(backend);
  const figures: Figure[] = [];
  for (const measure of backend === 'cpu' ? [aborts, longCalls, crowding] : [aborts, longCalls]) {
    for await (const measured of measure(options)) figures.push(measured);
  }
  const lines = figures.map(({ name, system, value, unit, target }) => [
    name,
    system,
    `${figure(value)} ${unit}`,
    ...(target === undefined ? ['', ''] : [`${target} ${unit}`, value <= target ? 'met' : 'MISSED']),
  ]);
  saveReport(out, {
    name: `stress-${backend}`,
    title: `Aborts on \`${backend}\``,
    command: `stress --backend ${backend}`,
    device: backend === 'cpu' ? undefined : device.description,
    rows: [['Figure', 'System', 'Measured', 'At most', 'Verdict'], ...lines],
    data: { backend, figures },
  });
}

export const stress: Standalone<Options> = {
  title: 'How long an abort can take and, on the CPU, what four threads for each core cost',
  addOptions: (command) =>
    command
      .addOption(new Option('--backend <name>', 'the back end').choices(['cpu', 'cuda', 'webgpu']).default('cpu'))
      .option('--tiny', 'small systems, to check that it runs')
      .option('--out <file>', 'the JSON to write (default: in build/bench)'),
  run: main,
};
