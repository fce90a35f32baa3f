/** Inverses of the diagonal blocks, by Gauss-Jordan elimination with partial pivoting (Peters and Wilkinson, 1975). */

import { partsOf } from '../../matrix/dtype.js';
import { RowError, SparsolveError } from '../../matrix/errors.js';
import { recycled, recycledZeros } from '../../matrix/recycling.js';
import { type CsrMatrix, MAX_INDEX } from '../../matrix/types.js';
import { UNWATCHED, type WorkContext } from '../../runtime/context.js';
import { inTurns } from '../../runtime/event-loop.js';
import { modulus, multiplyBy, type Parts, setInverse, setReal, setScaled, subtractProduct } from './arithmetic.js';
import { TINY_PIVOT } from './factors.js';
import { each } from './loops.js';

/** One block at a time, as the dense rows of [B | I]. */
class Tableau {
  private readonly parts: Parts;
  private readonly cells: Float64Array;
  private readonly columnSize: Float64Array;
  private readonly factor = recycled(Float64Array, 2);
  private size = 0;

  constructor(parts: Parts, blockSize: number) {
    this.parts = parts;
    this.cells = recycled(Float64Array, parts * 2 * blockSize ** 2);
    this.columnSize = recycled(Float64Array, blockSize);
  }

  /** Takes the block that starts at row `first`, each row divided by its largest entry. */
  load({ rowPtr, colIdx, values }: CsrMatrix, first: number, size: number): void {
    const { parts, cells, columnSize } = this;
    this.size = size;
    cells.fill(0);
    columnSize.fill(0);
    for (let r = 0; r < size; r++) {
      const row = 2 * size * r;
      let largest = 0;
      for (let k = rowPtr[first + r]; k < rowPtr[first + r + 1] && colIdx[k] < first + size; k++) {
        if (colIdx[k] < first) continue;
        setScaled(parts, cells, row + colIdx[k] - first, values, k);
        largest = Math.max(largest, modulus(parts, values, k));
      }
      const scale = Math.min(1 / largest, Number.MAX_VALUE);
      setReal(parts, cells, row + size + r, scale);
      for (let c = 0; c < size; c++) {
        setScaled(parts, cells, row + c, cells, row + c, scale);
        columnSize[c] = Math.max(columnSize[c], modulus(parts, cells, row + c));
      }
    }
  }

  /** Turns [B | I] into [I | B⁻¹]. False if B is singular to working precision. */
  invert(): boolean {
    const { parts, cells, factor, size } = this;
    const width = 2 * size;
    for (let c = 0; c < size; c++) {
      let best = c;
      for (let r = c + 1; r < size; r++) {
        if (modulus(parts, cells, r * width + c) > modulus(parts, cells, best * width + c)) best = r;
      }
      if (!(modulus(parts, cells, best * width + c) > TINY_PIVOT * this.columnSize[c])) return false;
      if (best !== c) this.swapRows(best, c);
      setInverse(parts, factor, 0, cells, c * width + c);
      for (let j = c + 1; j < width; j++) multiplyBy(parts, cells, c * width + j, factor, 0);
      for (let r = 0; r < size; r++) {
        if (r === c || modulus(parts, cells, r * width + c) === 0) continue;
        for (let j = c + 1; j < width; j++) {
          subtractProduct(parts, cells, r * width + j, cells, r * width + c, cells, c * width + j);
        }
      }
    }
    return true;
  }

  /** Writes B⁻¹ as the rows from `first` on. False if it is out of the range of the matrix's type. */
  store({ rowPtr, colIdx, values }: CsrMatrix, first: number): boolean {
    const { parts, cells, size } = this;
    let k = rowPtr[first];
    for (let r = 0; r < size; r++) {
      for (let c = 0; c < size; c++, k++) {
        colIdx[k] = first + c;
        setScaled(parts, values, k, cells, (2 * r + 1) * size + c);
        if (!Number.isFinite(modulus(parts, values, k))) return false;
      }
      rowPtr[first + r + 1] = k;
    }
    return true;
  }

  private swapRows(a: number, b: number): void {
    const { cells } = this;
    const length = 2 * this.size * this.parts;
    for (let j = 0; j < length; j++) {
      const held = cells[a * length + j];
      cells[a * length + j] = cells[b * length + j];
      cells[b * length + j] = held;
    }
  }
}

/** The inverses of the diagonal blocks (the last may be smaller) as one matrix of A's type. */
export async function blockDiagonalInverse(
  A: CsrMatrix,
  blockSize: number,
  context: WorkContext = UNWATCHED,
): Promise<CsrMatrix> {
  const { dtype, rows } = A;
  const rest = rows % blockSize;
  const entries = (rows - rest) * blockSize + rest ** 2;
  if (entries > MAX_INDEX) {
    throw new SparsolveError('too-large', `blocks of size ${blockSize} hold ${entries} entries, over ${MAX_INDEX}`);
  }
  const inverse: CsrMatrix = {
    ...A,
    rowPtr: recycled(Int32Array, rows + 1),
    colIdx: recycled(Int32Array, entries),
    values: recycledZeros(dtype, entries),
  };
  const tableau = new Tableau(partsOf(dtype), Math.min(blockSize, rows));
  const steps = each(Math.ceil(rows / blockSize), (block) => {
    const first = block * blockSize;
    tableau.load(A, first, Math.min(blockSize, rows - first));
    if (tableau.invert() && tableau.store(inverse, first)) return blockSize ** 3;
    throw new RowError('singular-block', 'the diagonal block of A that starts at', first, ` is singular in ${dtype}`);
  });
  await inTurns(steps, context);
  return inverse;
}
