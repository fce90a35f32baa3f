/** Sweeps of weighted Jacobi on a random grid. */
import type { Device } from '../../device/device.js';
import { bytesOf, type Values } from '../../matrix/dtype.js';
import { type Case, type Contender, runnerOf, type Work } from './compare.js';
import { kernelValues, Seed } from './inputs.js';
import { type RelaxProblem, relaxCheck, type Sweeps } from './relax-check.js';

/** Of a square grid that is several times the size of any cache. */
export const STANDARD_SIDE = { cuda: 8192, webgpu: 4096, cpu: 4096 } as const;
/** A whole number of the fused kernels' passes. */
export const STANDARD_SWEEPS = 48;

/** A cell's update takes 8 operations. One sweep at a time would read x and rhs, and write x. */
export function relaxWork({ dtype, rows, cols, sweeps }: Sweeps): Work {
  const updates = Math.max(0, rows - 2) * Math.max(0, cols - 2) * sweeps;
  return { flops: 8 * updates, bytes: 3 * bytesOf(dtype) * updates };
}

/** A random grid with a random source term. */
export function relaxCase(settings: Sweeps): Case<RelaxProblem, Values> {
  const { dtype, rows, cols, sweeps } = settings;
  return {
    name: `${rows}x${cols} ${sweeps} sweeps`,
    dtype,
    async build() {
      const [x, rhs] = [Seed.x, Seed.rhs].map((seed) => kernelValues(dtype, rows * cols, seed));
      const problem = { ...settings, x, rhs, omega: 0.8 };
      return { problem, size: { rows, cols }, work: relaxWork(settings), check: relaxCheck(problem) };
    },
  };
}

/** Our default kernel, which fuses sweeps, and the one that does a sweep a pass. */
export function residentRelaxations(device: Device): Contender<RelaxProblem, Values>[] {
  return (['fused', 'simple'] as const).map((kernel) => ({
    name: kernel === 'fused' ? 'sparsolve' : kernel,
    prepare: (problem) =>
      runnerOf(async (keep) => {
        const { rows, cols, omega, sweeps } = problem;
        const [x, rhs] = [problem.x, problem.rhs].map((values) => keep(device.vector(values)));
        const options = { x, rhs, rows, cols, omega, sweeps, kernel };
        await device.finish();
        return {
          async run(times) {
            for (let k = 0; k < times; k++) device.relax(options);
            await device.finish();
          },
          async answer() {
            x.write(problem.x);
            device.relax(options);
            return x.read();
          },
        };
      }),
  }));
}
