/** SciPy's BSR product, in a child process that receives the arrays through a pipe. See bsr.py. */
import { type Contender, runnerOf, Skip } from '#built/cli/bench/compare.js';
import type { ProductProblem } from '#built/cli/bench/product.js';
import type { BsrMatrix, Values } from '#built/index.js';
import { Python, requirePackage } from './python.js';

export const scipyBsr: Contender<ProductProblem, Values> = {
  name: 'SciPy',
  prepare: ({ A, x, y, mask }) =>
    runnerOf(async (keep) => {
      const { rows, cols, blockRows, blockSize, direction, rowPtr, colIdx, values } = A as BsrMatrix;
      if (mask && mask.length < blockRows) throw new Skip('SciPy has no masked product');
      await requirePackage('SciPy');
      const python = keep(new Python('bsr.py'));
      const dtype = A.dtype === 'f32' ? 'float32' : 'float64';
      const description = JSON.stringify({ rows, cols, blockSize, direction, dtype, blocks: colIdx.length });
      await python.ask(description, [rowPtr, colIdx, values, x]);
      return {
        run: (times) => python.ask(String(times)),
        async answer() {
          const result = y.slice();
          await python.ask('read', [], result);
          return result;
        },
      };
    }),
};
