/** Launches of kernels/on-chip.cuh: decides whether a whole system fits on the chip, and how to divide it. */
import type { Block } from '../../../device/storage.js';
import { roundUp } from '../../../matrix/bytes.js';
import { bytesOf, isComplex } from '../../../matrix/dtype.js';
import { WARP } from '../context.js';
import type { CudaCsr } from '../matrices/csr.js';
import { csrArguments } from '../matrices/survey.js';
import { type Chip, type Fitted, LEAST_THREADS, MAX_BLOCKS, MAX_THREADS } from './chip.js';

/** As in shares.cuh. */
const SHARE_FIELDS = 5;

/** As in cg-short.cu: its longest row. With more bytes of p than this, a thread's rows spill from its registers. */
const SHORT = { entries: 7, bytes: 2 ** 15 };

/** The rows of its own and of the halo that a thread of each kernel holds. */
const SHAPES = {
  cg: ['1x3', '2x5', '4x3', '4x9', '8x17'],
  'cg-short': ['1x1', '1x3', '2x1', '2x5', '4x3', '4x9'],
};

/** Up to this many entries, one block that waits for no other is fastest. */
const SINGLE_BLOCK_ENTRIES = 8000;

/** Beyond that, a block gets this many rows plus entries until all are in use. Half or twice as many cost up to 10%. */
const WORK_PER_BLOCK = 1800;

/** One thread sums a row, and a longer one takes it as long as a streamed iteration. */
const LONGEST_ROW = 1024;

interface Share {
  readonly rows: number;
  readonly entries: number;
  readonly haloSize: number;
  readonly longestRow: number;
}

type Fit = Omit<Fitted, 'args'>;

const aligned = (bytes: number): number => roundUp(bytes, 16);

class Fitter {
  readonly chip: Chip;
  readonly matrix: CudaCsr;
  /** The shared memory in which a block finds its halo. */
  readonly haloBytes: number;

  constructor(chip: Chip) {
    this.chip = chip;
    this.matrix = chip.matrix;
    this.haloBytes = aligned(6 * Math.ceil(chip.matrix.rows / 32));
  }

  get family(): keyof typeof SHAPES {
    return this.matrix.longestRow <= SHORT.entries && !isComplex(this.matrix.dtype) ? 'cg-short' : 'cg';
  }

  /** Divides the rows among `blocks` blocks, leaving their shares in `into`. */
  async measure(blocks: number, entryWeight: number, into: Block): Promise<Share[]> {
    const { stream } = this.chip.allocations;
    const args = csrArguments({ ...this.matrix.arrays, rows: this.matrix.rows })
      .ints(entryWeight)
      .pointers(into)
      .bytes();
    stream.clear(into);
    stream.launch({
      kernel: this.chip.kernel(this.family, 'measureShares'),
      blocks,
      args,
      sharedBytes: this.haloBytes,
    });
    const fields = new Int32Array(SHARE_FIELDS * blocks);
    await stream.read(into.address, fields);
    return Array.from({ length: blocks }, (_, block) => {
      const [firstRow, endRow, entries, haloSize, longestRow] = fields.subarray(SHARE_FIELDS * block);
      return { rows: endRow - firstRow, entries, haloSize, longestRow };
    });
  }

  /** Follows the order of `Local` in shares.cuh. */
  fit(shares: readonly Share[]): Fit | undefined {
    const size = bytesOf(this.matrix.dtype);
    const most = (of: (share: Share) => number): number => Math.max(...shares.map(of));
    const sharedBytes = most(({ rows, entries, haloSize }) => {
      const whileBuilding = aligned(4 * haloSize) + this.haloBytes;
      const whileRunning = aligned(size * (rows + haloSize)) + aligned(size * (entries + SHORT.entries));
      return aligned(2 * entries) + Math.max(whileBuilding, whileRunning);
    });
    const isUsable = ({ rows, entries, longestRow }: Share): boolean =>
      rows > 0 && entries < 2 ** 16 && longestRow <= LONGEST_ROW;
    if (sharedBytes > this.chip.sharedBytes || !shares.every(isUsable)) return undefined;
    const isShort = this.family === 'cg-short' && size * most(({ rows, haloSize }) => rows + haloSize) <= SHORT.bytes;
    const family = isShort ? 'cg-short' : 'cg';
    for (const shape of SHAPES[family]) {
      const [own, halo] = shape.split('x').map(Number);
      const threads = roundUp(
        Math.ceil(most((share) => Math.max(share.rows / own, share.haloSize / halo, LEAST_THREADS))),
        WARP,
      );
      if (threads > MAX_THREADS) continue;
      return { blocks: shares.length, kernel: this.chip.kernel(family, `cg${shape}`), threads, sharedBytes };
    }
    return undefined;
  }

  /** The first division that fits, from the fastest to the one that holds the most. */
  async find(shares: Block): Promise<Fit | undefined> {
    const { rows, dtype, values } = this.matrix;
    const all = Math.min(this.chip.blocks, rows);
    const leastBytes = values.length * (bytesOf(dtype) + 2) + rows * bytesOf(dtype);
    if (rows === 0 || leastBytes > all * this.chip.sharedBytes || this.haloBytes > this.chip.sharedBytes)
      return undefined;
    const few = Math.min(all, Math.ceil((values.length + rows) / WORK_PER_BLOCK));
    const divisions = [
      [few, 0],
      [all, 0],
      [all, 1],
    ];
    if (values.length <= SINGLE_BLOCK_ENTRIES) divisions.unshift([1, 0]);
    for (const [blocks, entryWeight] of divisions) {
      // Its owner may have disposed of the matrix during the last wait.
      if (this.matrix.bytes === 0) break;
      const fit = this.fit(await this.measure(blocks, entryWeight, shares));
      if (fit) return fit;
    }
    return undefined;
  }
}

export async function fitSystem(chip: Chip): Promise<Fitted | undefined> {
  const { allocations, matrix } = chip;
  const fitter = new Fitter(chip);
  const shares = allocations.allocate(4 * SHARE_FIELDS * MAX_BLOCKS);
  const fit = await fitter.find(shares);
  if (!fit) return undefined;
  const otherQ = allocations.zeroed(fit.blocks > 1 ? matrix.rows * bytesOf(matrix.dtype) : 0);
  const args = csrArguments({ ...matrix.arrays, rows: matrix.rows }).pointers(shares);
  return {
    ...fit,
    args: args
      .ints(fit.sharedBytes - fitter.haloBytes)
      .pointers(otherQ)
      .bytes(),
  };
}
