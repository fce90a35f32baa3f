/** Products and relaxation: the cases of `sparsolve bench`, with peers as further contenders. */
import { gallerySources } from '#built/cli/bench/inputs.js';
import { residentProduct } from '#built/cli/bench/product.js';
import {
  blockings,
  bsrCase,
  denseShapes,
  gemvCase,
  STANDARD_BLOCK_SIZES,
  STANDARD_MATRICES,
  spmvCase,
} from '#built/cli/bench/product-cases.js';
import { relaxCase, residentRelaxations, STANDARD_SIDE, STANDARD_SWEEPS } from '#built/cli/bench/relax.js';
import { figure, percent } from '#built/cli/bench/table.js';
import { productPeer, relaxPeer, slicedEllPeer } from '../peers/contenders.js';
import { scipyBsr } from '../peers/scipy-bsr.js';
import { type Measurement, timed } from '../report/results.js';
import { benchmarkOf, bothTypes, type Cells, type Comparison, onGpu } from '../suite.js';

/** y = Ax, which is all that the peers compute. */
export const PLAIN = { alpha: 1, beta: 0 };

const TEXTBOOK_KERNELS = { row: ['naive'], column: ['coalesced', 'shared'] };

function rateCells(measurement: Measurement): Cells {
  const { layout, gbPerSecond } = timed(measurement, 'sparsolve') ?? {};
  const share = gbPerSecond && measurement.copyGbPerSecond && gbPerSecond / measurement.copyGbPerSecond;
  return { Layout: layout, 'GB/s': figure(gbPerSecond), 'Of copy': percent(share) };
}

const RATES = { hasRates: true, cells: rateCells } as const;

export const spmv: Comparison = {
  ...RATES,
  title: 'CSR product',
  libraries: { cuda: ['cuda-products.cu'], cpu: ['eigen.cpp'] },
  benchmarks(context) {
    const csr = ['ALG1', 'ALG2'].map((name) => productPeer(name, ['cuda-products.cu', name.toLowerCase()]));
    const peers = onGpu(context) ? [...csr, slicedEllPeer('SELL')] : [productPeer('Eigen', ['eigen.cpp', 'product'])];
    return gallerySources(STANDARD_MATRICES, bothTypes(context)).map((source) =>
      benchmarkOf(spmvCase(source, PLAIN), [residentProduct(context.device), ...peers]),
    );
  },
};

export const bsr: Comparison = {
  ...RATES,
  title: 'Masked BSR product: block size, direction, and share of block rows in the mask',
  libraries: { cuda: ['cuda-products.cu'], cpu: [] },
  benchmarks(context) {
    const peer = onGpu(context) ? productPeer('bsrxmv', ['cuda-products.cu', 'bsrxmv']) : scipyBsr;
    return blockings(STANDARD_BLOCK_SIZES, ['row', 'column'], onGpu(context) ? [1, 0.5] : [1]).map((blocking) =>
      benchmarkOf(bsrCase(context.dtype ?? 'f64', blocking, PLAIN), [residentProduct(context.device), peer]),
    );
  },
};

export const gemv: Comparison = {
  ...RATES,
  title: 'Dense product',
  libraries: { cuda: ['cuda-products.cu', 'cuda-textbook.cu'], cpu: ['eigen.cpp'] },
  benchmarks(context) {
    const peer = onGpu(context)
      ? productPeer('cuBLAS', ['cuda-products.cu', 'gemv'])
      : productPeer('Eigen', ['eigen.cpp', 'product']);
    return denseShapes(bothTypes(context)).map((shape) => {
      const kernels = onGpu(context) && shape.rows === shape.cols ? TEXTBOOK_KERNELS[shape.order] : [];
      const textbook = kernels.map((name) => productPeer(name, ['cuda-textbook.cu', name]));
      return benchmarkOf(gemvCase(shape, PLAIN), [residentProduct(context.device), peer, ...textbook]);
    });
  },
};

export const relax: Comparison = {
  ...RATES,
  title: 'Jacobi relaxation',
  libraries: { cuda: ['cuda-relax.cu'], cpu: ['loop.cpp'] },
  benchmarks(context) {
    const side = STANDARD_SIDE[context.device.backend];
    const peer = onGpu(context) ? relaxPeer('thread-a-cell', 'cuda-relax.cu') : relaxPeer('C loop', 'loop.cpp');
    const contenders = [...residentRelaxations(context.device), peer];
    return bothTypes(context).map((dtype) =>
      benchmarkOf(relaxCase({ dtype, rows: side, cols: side, sweeps: STANDARD_SWEEPS }), contenders),
    );
  },
};
