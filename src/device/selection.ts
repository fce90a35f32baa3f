/** The mask and the ranges of a BSR product: checked, counted from 0, and put on the device. */
import { copyIndices, sameLength } from '../matrix/arguments.js';
import { indexOutOfRange } from '../matrix/check.js';
import { zeroBased } from '../matrix/compress.js';
import { SparsolveError } from '../matrix/errors.js';
import type { Numbers } from '../matrix/types.js';
import type { Selection } from './commands.js';
import type { Backend } from './contract.js';
import { type Connection, Resource } from './resource.js';
import type { Block } from './storage.js';

/** All three follow the matrix's index base. */
export interface SelectOptions {
  /** The block rows to compute. All other rows of y keep their bits. Default: all. */
  readonly mask?: Numbers;
  /** For every block row, its first block. Default: where the row starts. */
  readonly rowStart?: Numbers;
  /** For every block row, the block after its last. Default: where the row ends. */
  readonly rowEnd?: Numbers;
}

/** @internal */
export const SELECT_OPTIONS = ['mask', 'rowStart', 'rowEnd'];

/** @internal What the host keeps of a BSR matrix in order to check selections. */
export interface BlockRows {
  readonly rowPtr: Int32Array;
  readonly indexBase: number;
}

/** The masked rows in ascending order, which keeps a product's memory accesses in order too. */
function checkMask(given: Numbers, { rowPtr, indexBase }: BlockRows): Int32Array {
  const mask = copyIndices('mask', given);
  const listed = new Uint8Array(rowPtr.length - 1);
  for (let k = 0; k < mask.length; k++) {
    const row = mask[k] - indexBase;
    if (row < 0 || row >= listed.length) throw indexOutOfRange('mask', k, mask[k], indexBase, listed.length);
    if (listed[row]) throw new SparsolveError('invalid-value', `mask[${k}] repeats block row ${mask[k]}`);
    listed[row] = 1;
  }
  for (let row = 0, k = 0; k < mask.length; row++) if (listed[row]) mask[k++] = row;
  return mask;
}

function checkRanges(options: SelectOptions, { rowPtr, indexBase }: BlockRows): [Int32Array, Int32Array] {
  const rows = rowPtr.length - 1;
  const bounds = (name: 'rowStart' | 'rowEnd', whole: Int32Array): Int32Array => {
    if (options[name] == null) return whole;
    const given = copyIndices(name, options[name]);
    sameLength(name, given.length, rows, 'one for each block row');
    const at = given.findIndex((block) => block < indexBase || block > rowPtr[rows]);
    if (at >= 0) throw indexOutOfRange(name, at, given[at], indexBase, rowPtr[rows] - indexBase + 1);
    return given;
  };
  const start = bounds('rowStart', rowPtr.subarray(0, rows));
  const end = bounds('rowEnd', rowPtr.subarray(1));
  const at = start.findIndex((first, row) => end[row] < first);
  if (at >= 0) {
    throw new SparsolveError('invalid-value', `rowEnd[${at}] is ${end[at]}, before rowStart[${at}], ${start[at]}`);
  }
  return [zeroBased(start, indexBase), zeroBased(end, indexBase)];
}

/** @internal */
export function selects(options: SelectOptions): boolean {
  return options.mask != null || options.rowStart != null || options.rowEnd != null;
}

/** A mask and ranges that stay on the device, so that products with them check and upload nothing. */
export class DeviceSelection extends Resource {
  /** @internal */
  readonly selection: Selection;
  /** @internal Identifies the matrix that it was checked against. */
  readonly blockRows: BlockRows;

  /** @internal */
  constructor(connection: Connection, blockRows: BlockRows, options: SelectOptions) {
    const mask = options.mask == null ? undefined : checkMask(options.mask, blockRows);
    const ranges = (options.rowStart ?? options.rowEnd) == null ? undefined : checkRanges(options, blockRows);
    const blocks: Block[] = [];
    super(connection, DeviceSelection.#releasing(blocks));
    this.blockRows = blockRows;
    this.selection = {
      mask: mask && { rows: this.#upload(mask, blocks), count: mask.length },
      ranges: ranges && { start: this.#upload(ranges[0], blocks), end: this.#upload(ranges[1], blocks) },
    };
  }

  static #releasing(blocks: readonly Block[]): (backend: Backend) => void {
    return (backend) => {
      for (const block of blocks) backend.release(block);
    };
  }

  #upload(indices: Int32Array, blocks: Block[]): Block {
    const block = this.connection.backend.allocate(indices.byteLength);
    blocks.push(block);
    this.connection.backend.write(block, 0, indices);
    return block;
  }
}
