import type { Device } from '../../device/device.js';
import type { DType, Values } from '../../matrix/dtype.js';
import { type Case, type Contender, compare, runnerOf } from './compare.js';
import { kernelValues, Seed } from './inputs.js';

/** 256 MiB a vector. In f32 it is half that, which is WebGPU's default limit. */
const LENGTH = 2 ** 25;

function copying(dtype: DType): Case<Values, Values> {
  return {
    name: 'copy',
    dtype,
    async build() {
      const problem = kernelValues(dtype, LENGTH, Seed.x);
      return {
        problem,
        size: { rows: LENGTH, cols: 1 },
        work: { flops: 0, bytes: 2 * problem.byteLength },
        check(copy) {
          for (let k = 0; k < LENGTH; k++) if (copy[k] !== problem[k]) throw new Error(`value ${k} was not copied`);
          return {};
        },
      };
    },
  };
}

/** The GB/s of a copy between two large vectors on the device, bytes read plus bytes written. */
export async function copyBandwidth(device: Device): Promise<number> {
  const dtype = device.backend === 'webgpu' ? 'f32' : 'f64';
  const prepare: Contender<Values, Values>['prepare'] = (values) =>
    runnerOf(async (keep) => {
      const [from, to] = [values, values.length].map((source) => keep(device.vector(source, dtype)));
      return {
        async run(times) {
          for (let k = 0; k < times; k++) to.copy(from);
          await device.finish();
        },
        answer: () => to.read(),
      };
    });
  const [entry] = (await compare(copying(dtype), [{ name: 'copy', prepare }])).entries;
  if (entry.status !== 'timed') throw new Error(`the copy bandwidth could not be measured: ${entry.reason}`);
  return entry.gbPerSecond as number;
}
