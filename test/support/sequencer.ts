import { BaseSequencer, type TestSpecification } from 'vitest/node';

/** The files that take longest, from the slowest down. A run that ends on one of them leaves the other cores idle. */
const SLOWEST = [
  'release/install',
  'conformance/csr.',
  'stress/memory',
  'browser/package',
  'demo/',
  'release/samples',
  'api/webgpu',
  'stand-in/ptx',
  'release/',
  'mpi/',
  'bench/',
  'conformance/',
  'solve/',
  'cli/',
  'eigen/',
  'accuracy/',
  'stress/',
  'direct/',
  'webgpu/',
  'multigrid/',
  'api/',
];

/** Without timings of an earlier run, Vitest goes by the size of a file, which says little. */
export class SlowestFirst extends BaseSequencer {
  override async sort(files: TestSpecification[]): Promise<TestSpecification[]> {
    const rank = ({ moduleId }: TestSpecification) =>
      [...SLOWEST, ''].findIndex((path) => moduleId.includes(`/test/${path}`));
    return (await super.sort(files)).sort((first, second) => rank(first) - rank(second));
  }
}
