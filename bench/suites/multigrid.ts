/** CG with multigrid to a true 1e-8: set-up and solve together, and a further solve alone. */

import { plannedChoice } from '#built/api/planned.js';
import { type CgAnswer, type CgProblem, cgCase, residentCg, residentSolver } from '#built/cli/bench/cg.js';
import { type Case, type Contender, type Facts, runnerOf } from '#built/cli/bench/compare.js';
import { gallerySources, type Source } from '#built/cli/bench/inputs.js';
import { figure } from '#built/cli/bench/table.js';
import { median } from '#built/cli/report.js';
import { createSolver, type Device, type DeviceVector, type SolveResult } from '#built/index.js';
import { cgPeer } from '../peers/contenders.js';
import { PETSC_MULTIGRIDS, petscMultigrid } from '../peers/petsc-multigrid.js';
import { type Measurement, timed } from '../report/results.js';
import { type Benchmark, benchmarkOf, type Cells, type Comparison } from '../suite.js';
import { convergenceCells } from './cg.js';

/** A `setupMs` here is the part of the time that went into set-up. */
export interface MultigridFacts extends Facts {
  readonly setupMs?: number;
  readonly levels?: number;
  readonly operatorComplexity?: number;
  /** The hierarchy's bytes over those of the CSR arrays. */
  readonly hierarchyShare?: number;
  /** The preconditioner that `auto` would start with. */
  readonly chosen?: string;
}

type Side = Contender<CgProblem, CgAnswer>;

export const AMG = { method: 'cg', preconditioner: 'amg' } as const;

export const BESIDE_PEERS = {
  cuda: ['laplacian2d:2048', 'diffusion2d:2048', 'diffusion3d:256', 'mesh2d:2048'],
  cpu: ['diffusion2d:1000', 'diffusion3d:100', 'mesh2d:1000'],
};

/** The ms that set-up and solve may take on an H100. The last is not symmetric, and gets BiCGSTAB. */
export const GPU_TIMES = {
  'diffusion2d:2048': 32,
  'mesh2d:2000': 37,
  'laplacian3d:200': 56,
  'diffusion3d:200': 60,
  'convection2d:1500': 32,
};

export const SIZES = [
  ...[64, 128, 256, 512, 1024, 2048].map((n) => `laplacian2d:${n}`),
  ...[32, 64, 100, 200].map((n) => `laplacian3d:${n}`),
];

/** Two CPU cores take minutes for Jacobi on the others. */
const CPU_SIZES = SIZES.filter((name) => !/:(1024|2048|200)$/.test(name));

/** On a GPU, A is resident. On the CPU each run starts from the host's arrays, as the peers' do. */
export function setUpAndSolve(device: Device, method: 'cg' | 'bicgstab' = 'cg'): Side {
  const prepare: Side['prepare'] = ({ A, b, rtol }) =>
    runnerOf(async (keep) => {
      const [rhs, out] = [keep(device.vector(b)), keep(device.vector(A.rows, A.dtype))];
      const resident = keep(await device.matrix(A));
      const { preconditioner: chosen } = await plannedChoice(resident);
      const setups: number[] = [];
      let result: SolveResult<DeviceVector>;
      return {
        async run(times) {
          for (let k = 0; k < times; k++) {
            const began = performance.now();
            using uploaded = device.backend === 'cpu' ? await device.matrix(A) : undefined;
            using solver = await createSolver(uploaded ?? resident, { ...AMG, method });
            setups.push(performance.now() - began);
            result = await solver.solve(rhs, { out, rtol });
          }
        },
        answer: async () => ({ x: await out.read(), iterations: result.iterations, updatedResidual: result.residual }),
        facts: (): MultigridFacts => ({
          setupMs: median(setups.slice(1)),
          levels: result.hierarchy?.levels.length,
          operatorComplexity: result.hierarchy?.operatorComplexity,
          hierarchyShare:
            (result.hierarchy?.bytes ?? Number.NaN) / (A.rowPtr.byteLength + A.colIdx.byteLength + A.values.byteLength),
          chosen,
        }),
      };
    });
  return { name: 'sparsolve', prepare };
}

/** A contender that does not tell its own residual must have met the tolerance. */
export function convergedCase(source: Source): Case<CgProblem, CgAnswer> {
  return {
    ...source,
    async build() {
      const workload = await cgCase(source).build();
      const check = (answer: CgAnswer): Facts => {
        const facts = workload.check(answer);
        if (answer.updatedResidual !== undefined || (facts.trueResidual ?? 1) <= 1.1 * workload.problem.rtol)
          return facts;
        throw new Error(`wrong result: the true residual is ${facts.trueResidual?.toExponential(1)}`);
      };
      return { ...workload, check };
    },
  };
}

function benchmarks(names: string[], contenders: Side[]): Benchmark[] {
  return gallerySources(names, ['f64']).map((source) => benchmarkOf(convergedCase(source), contenders));
}

const ours = (device: Device): Side[] => [setUpAndSolve(device), residentSolver('sparsolve-again', device, AMG)];

export function cells(measurement: Measurement): Cells {
  const facts = timed<MultigridFacts>(measurement, 'sparsolve');
  return {
    ...convergenceCells(measurement),
    Levels: facts?.levels?.toString(),
    Complexity: figure(facts?.operatorComplexity),
    'Bytes over CSR': figure(facts?.hierarchyShare),
    'auto takes': facts?.chosen,
    'Set-up': figure(facts?.setupMs),
    ...Object.fromEntries(
      PETSC_MULTIGRIDS.map((peer) => [`${peer}'s set-up`, figure(timed(measurement, peer)?.setupMs)]),
    ),
  };
}

export const multigrid: Comparison = {
  title: 'CG with multigrid, set-up included',
  libraries: { cuda: ['cuda-cg.cu'], cpu: [] },
  benchmarks: ({ device }) =>
    device.backend === 'cpu'
      ? benchmarks(BESIDE_PEERS.cpu, [...ours(device), ...PETSC_MULTIGRIDS.map(petscMultigrid)])
      : benchmarks(BESIDE_PEERS.cuda, [...ours(device), cgPeer('library', ['cuda-cg.cu', 'library'])]),
  cells,
};

export const multigridTimes: Comparison = {
  title: 'Multigrid on the GPU, set-up included',
  libraries: { cuda: [] },
  benchmarks: ({ device }) =>
    Object.keys(GPU_TIMES).flatMap((name) =>
      benchmarks([name], [setUpAndSolve(device, name.startsWith('convection') ? 'bicgstab' : 'cg')]),
    ),
  cells,
};

export const multigridSizes: Comparison = {
  title: 'CG with multigrid at every size, beside our own Jacobi',
  libraries: { cuda: [], cpu: [] },
  benchmarks: ({ device }) =>
    benchmarks(device.backend === 'cpu' ? CPU_SIZES : SIZES, [...ours(device), residentCg('sparsolve-jacobi', device)]),
  cells,
};
