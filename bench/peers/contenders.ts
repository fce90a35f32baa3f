/** The native peers, as contenders in the cases of `sparsolve bench`. They take real types, α = 1 and β = 0. */
import { type CgAnswer, type CgProblem, WARM_ITERATIONS } from '#built/cli/bench/cg.js';
import { type Contender, type Runner, runnerOf, Skip } from '#built/cli/bench/compare.js';
import type { ProductProblem } from '#built/cli/bench/product.js';
import type { RelaxProblem } from '#built/cli/bench/relax-check.js';
import type { CsrMatrix, Values } from '#built/index.js';
import type { LibraryName } from './compile.js';
import { loadLibrary, NativePeer, type NativeProblem } from './native.js';

/** A library, and the name of a peer in it. */
type Address = readonly [LibraryName, string];

/** The rows of a slice in cuda-products.cu. */
const SLICE = 32;

/** Sliced ELL is left out where it would store more than this many times the entries: it could not win. */
const MOST_PADDING = 3;

async function open([library, name]: Address, problem: NativeProblem): Promise<NativePeer> {
  return new NativePeer(await loadLibrary(library), name, problem);
}

/** `host-to-host` charges each solve for uploading A and b, and for downloading x. */
export function cgPeer(name: string, address: Address, mode?: 'host-to-host'): Contender<CgProblem, CgAnswer> {
  const prepare: Contender<CgProblem, CgAnswer>['prepare'] = ({ A, b, rtol, maxIterations }) =>
    runnerOf(async (keep) => {
      const peer = keep(await open(address, { ...A, blockSize: 1, input: b, rtol }));
      return {
        warm: async () => peer.run(WARM_ITERATIONS),
        async run(times) {
          for (let k = 0; k < times; k++) {
            if (mode) peer.reset();
            peer.run(maxIterations);
            if (mode) peer.read(b);
          }
        },
        async answer() {
          const { values, iterations, residual } = peer.read(b);
          return { x: values, iterations, updatedResidual: residual };
        },
      };
    });
  return { name, prepare };
}

/** A kernel that takes `steps` to do the work once. */
function kernelRunner(
  address: Address,
  problem: NativeProblem & { output: Values },
  steps = 1,
): Promise<Runner<Values>> {
  return runnerOf(async (keep) => {
    const peer = keep(await open(address, problem));
    return {
      run: async (times) => peer.run(times * steps),
      async answer() {
        peer.reset();
        peer.run(steps);
        return peer.read(problem.output).values;
      },
    };
  });
}

export function productPeer(name: string, address: Address): Contender<ProductProblem, Values> {
  return {
    name,
    prepare({ A, x, y, mask }) {
      const columnMajor = A.format === 'dense' ? A.order === 'column' : A.format === 'bsr' && A.direction === 'column';
      const blockSize = A.format === 'bsr' ? A.blockSize : Number(A.format === 'csr');
      return kernelRunner(address, { ...A, blockSize, columnMajor, mask, input: x, output: y });
    },
  };
}

export function relaxPeer(name: string, library: LibraryName): Contender<RelaxProblem, Values> {
  return {
    name,
    prepare: ({ rows, cols, omega, x, rhs, sweeps }) =>
      kernelRunner([library, 'relax'], { rows, cols, omega, input: rhs, output: x }, sweeps),
  };
}

function slicedEntries({ rows, rowPtr }: CsrMatrix): number {
  let entries = 0;
  for (let first = 0; first < rows; first += SLICE) {
    let width = 0;
    for (let i = first; i < Math.min(rows, first + SLICE); i++) width = Math.max(width, rowPtr[i + 1] - rowPtr[i]);
    entries += width * SLICE;
  }
  return entries;
}

export function slicedEllPeer(name: string): Contender<ProductProblem, Values> {
  const { prepare } = productPeer(name, ['cuda-products.cu', 'sliced-ell']);
  return {
    name,
    async prepare(problem) {
      const A = problem.A as CsrMatrix;
      const padding = slicedEntries(A) / A.colIdx.length;
      if (padding > MOST_PADDING) throw new Skip(`padding would store ${padding.toFixed(0)} times the entries`);
      return prepare(problem);
    },
  };
}
