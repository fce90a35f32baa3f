import { sameLength, show } from './arguments.js';
import { checkedCsr, withType } from './convert.js';
import { partsOf, type Values } from './dtype.js';
import { SparsolveError } from './errors.js';
import { allocateCsr, misfit, type Operand, resultType } from './operands.js';
import type { CsrMatrix, Matrix } from './types.js';

/** A block, and how many rows and columns of blocks come before it. */
interface Block {
  readonly operand: Operand;
  readonly rows: number;
  readonly cols: number;
}

/** Where each of `count` rows or columns of blocks starts, and where the last ends. */
function offsetsOf(blocks: readonly Block[], side: 'rows' | 'cols', count: number): number[] {
  const [offsets, line] = [[0], side === 'rows' ? 'row' : 'column'];
  const firsts: Operand[] = [];
  for (const { operand, [side]: index } of blocks) {
    firsts[index] ??= operand;
    if (operand[1][side] === firsts[index][1][side]) continue;
    throw misfit(firsts[index], operand, `the blocks of one ${line} need equally many ${line}s`);
  }
  for (let index = 0; index < count; index++) {
    if (!firsts[index])
      throw new SparsolveError('invalid-size', `${line} ${index} of blocks has no matrix to give its size`);
    offsets.push(offsets[index] + firsts[index][1][side]);
  }
  return offsets;
}

/** One CSR matrix from rows of blocks, such as `[[A, B], [C, null]]`, where `null` is zeros. It is complex if a block is. */
export function fromBlocks<V extends Values>(
  blocks: readonly (readonly (Matrix<V> | null | undefined)[])[],
): CsrMatrix<V>;
export function fromBlocks(grid: readonly (readonly (Matrix | null | undefined)[])[]): CsrMatrix {
  if (!Array.isArray(grid) || grid.length === 0 || !grid.every(Array.isArray)) {
    throw new SparsolveError('invalid-value', `blocks must be rows of matrices, such as [[A, B]], not ${show(grid)}`);
  }
  const blocks = grid.flatMap((row: readonly Matrix[], i) => {
    sameLength(`blocks[${i}]`, row.length, grid[0].length, 'as many as in blocks[0]');
    return row.flatMap((block, j): Block[] => {
      const name = `blocks[${i}][${j}]`;
      return block == null ? [] : [{ operand: [name, checkedCsr(name, block)], rows: i, cols: j }];
    });
  });
  const [tops, lefts] = [offsetsOf(blocks, 'rows', grid.length), offsetsOf(blocks, 'cols', grid[0].length)];
  const dtype = resultType(blocks.map(({ operand }) => operand));
  const entries = blocks.reduce((sum, { operand }) => sum + operand[1].colIdx.length, 0);
  const C = allocateCsr(dtype, tops[grid.length], lefts[grid[0].length], entries);
  const { rowPtr, colIdx, values } = C;
  const parts = partsOf(dtype);

  // Pointer i first holds the end of row i. It is walked back to the start, as the blocks are taken from the last.
  for (const {
    operand: [, A],
    rows,
  } of blocks) {
    for (let i = 0; i < A.rows; i++) rowPtr[tops[rows] + i] += A.rowPtr[i + 1] - A.rowPtr[i];
  }
  for (let i = 0; i < C.rows; i++) rowPtr[i + 1] += rowPtr[i];
  for (const { operand, rows, cols } of blocks.reverse()) {
    const A = withType(operand[1], dtype);
    for (let i = 0; i < A.rows; i++) {
      for (let k = A.rowPtr[i + 1] - 1; k >= A.rowPtr[i]; k--) {
        const at = --rowPtr[tops[rows] + i];
        colIdx[at] = lefts[cols] + A.colIdx[k];
        for (let part = 0; part < parts; part++) values[at * parts + part] = A.values[k * parts + part];
      }
    }
  }
  return C;
}
