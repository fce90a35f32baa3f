/** Multigrid's set-up on the CPU, on one thread and on several. */
import { availableParallelism } from 'node:os';
import { isDeepStrictEqual } from 'node:util';
import { type CgAnswer, type CgProblem, cgCase } from '#built/cli/bench/cg.js';
import { type Case, type Contender, type Facts, runnerOf } from '#built/cli/bench/compare.js';
import { gallerySources, type Source } from '#built/cli/bench/inputs.js';
import { figure } from '#built/cli/bench/table.js';
import { createSolver, openDevice } from '#built/index.js';
import { type Measurement, timed } from '../report/results.js';
import { benchmarkOf, type Comparison, skipped } from '../suite.js';
import { AMG, BESIDE_PEERS } from './multigrid.js';

/** `+copy` starts from the host's arrays, which are checked, copied and given their layout. */
export type Start = '' | '+copy';

const STARTS: readonly Start[] = ['', '+copy'];

/** One `createSolver`. Its answer comes from a solve that is not timed. */
function setUp(name: string, threads: number, start: Start): Contender<CgProblem, CgAnswer> {
  const prepare: Contender<CgProblem, CgAnswer>['prepare'] = ({ A, b, rtol }) =>
    runnerOf(async (keep) => {
      const device = keep(await openDevice('cpu', { threads }));
      const resident = start ? undefined : keep(await device.matrix(A));
      return {
        async run(times) {
          for (let k = 0; k < times; k++) {
            using uploaded = resident ? undefined : await device.matrix(A);
            (await createSolver(uploaded ?? resident ?? A, AMG)).dispose();
          }
        },
        async answer() {
          using solver = await createSolver(resident ?? keep(await device.matrix(A)), AMG);
          const { x, iterations, residual } = await solver.solve(b, { rtol });
          return { x, iterations, updatedResidual: residual };
        },
      };
    });
  return { name: name + start, prepare };
}

function sameBitsCase(source: Source): Case<CgProblem, CgAnswer> {
  return {
    ...source,
    async build() {
      const workload = await cgCase(source).build();
      let first: CgAnswer | undefined;
      const check = (answer: CgAnswer): Facts => {
        first ??= answer;
        if (!isDeepStrictEqual(answer.x, first.x))
          throw new Error('wrong result: its bits are not those of one thread');
        return workload.check(answer);
      };
      return { ...workload, check };
    },
  };
}

/** The time on one thread over that on all. */
export function speedUp(measurement: Measurement, start: Start): number | undefined {
  const [one, all] = ['sparsolve-1', 'sparsolve'].map((name) => timed(measurement, name + start));
  return one && all && one.ms / all.ms;
}

export function multigridOnThreads(threads: number): Comparison {
  const contenders = STARTS.flatMap((start) => [setUp('sparsolve-1', 1, start), setUp('sparsolve', threads, start)]);
  return {
    title: `Multigrid's set-up on ${threads} threads, beside one`,
    libraries: { cpu: [] },
    benchmarks: () =>
      gallerySources(BESIDE_PEERS.cpu, ['f64']).map((source) =>
        availableParallelism() < threads
          ? skipped(source.name, `it needs ${threads} cores`)
          : benchmarkOf(sameBitsCase(source), contenders),
      ),
    cells: (measurement) => ({
      'Speed-up': figure(speedUp(measurement, '')),
      'From host arrays': figure(speedUp(measurement, '+copy')),
    }),
  };
}
