/** Runs commands on a back end, and holds them against the reference. */
import { createHash } from 'node:crypto';
import { afterAll, afterEach, beforeAll, describe } from 'vitest';
import type { Basis, Command, Ratio } from '../../dist/device/commands.js';
import type { Backend, BackendOptions } from '../../dist/device/contract.js';
import type { Block, Resident, Slot, Span } from '../../dist/device/storage.js';
import {
  arrayTypeOf,
  bytesOf,
  type Complex,
  DTYPES,
  type DType,
  isComplex,
  partsOf,
  type Values,
  zeros,
} from '../../dist/matrix/dtype.js';
import type { Matrix } from '../../dist/matrix/types.js';
import { describeTyped } from '../support/backends.js';
import { randomVector } from '../support/random.js';
import { STAND_IN, type Target } from '../support/targets.js';
import { outputsOf } from './reference/index.js';
import { Numbers, type Output, type Snapshot } from './reference/sums.js';

/** A NaN in both precisions, and one that no arithmetic makes. */
const POISON = 0x7ffdead5;
/** Poison stands before every slot and behind every block, to show reads and writes that stray. */
const MARGIN_BYTES = 32;

export async function openBackend(target: Target, options: BackendOptions = {}): Promise<Backend> {
  if (target === 'cpu') return (await import('../../dist/backends/cpu/index.js')).openCpu(options);
  if (target === 'webgpu') return (await import('../../dist/backends/webgpu/index.js')).openWebGpu(options);
  return (await import('../../dist/backends/cuda/index.js')).openCuda(options);
}

function blocksOf(value: unknown): Block[] {
  if (typeof value !== 'object' || value === null || 'layout' in value) return [];
  return 'address' in value ? [value as Block] : Object.values(value).flatMap(blocksOf);
}

/** Throws unless the values are as expected, and copies those that were to be written into `accepted`. */
function verify(kind: string, output: Output, actual: ArrayBuffer, accepted: Uint32Array): void {
  const { dtype, offset, length, expected } = output;
  const found = new Numbers(new (arrayTypeOf(dtype))(actual, offset, length * partsOf(dtype)), isComplex(dtype));
  const [words, first, width] = [new Uint32Array(actual), offset / 4, bytesOf(dtype) / 4];
  const finite = (numbers: Numbers, i: number) => Number.isFinite(numbers.re(i)) && Number.isFinite(numbers.im(i));
  for (let i = 0; i < length; i++) {
    const bound = output.bound(i);
    if (bound === undefined) continue;
    for (let word = first + i * width; word < first + (i + 1) * width; word++) accepted[word] = words[word];
    if (!expected) continue;
    const error = Math.max(Math.abs(found.re(i) - expected.re(i)), Math.abs(found.im(i) - expected.im(i)));
    if (finite(expected, i) ? error <= bound : !finite(found, i)) continue;
    const show = (numbers: Numbers) => `(${numbers.re(i)}, ${numbers.im(i)})`;
    throw new Error(`${kind}: value ${i} of ${length} is ${show(found)}, not ${show(expected)} within ${bound}`);
  }
}

export class Rig {
  backend!: Backend;
  /** What each block held when it was last written or checked. */
  private readonly contents = new Map<Block, ArrayBuffer>();
  private readonly matrices = new Map<Resident, Matrix>();
  private seed = 0;

  constructor(
    readonly target: Target,
    readonly dtype: DType,
  ) {}

  /** A block that holds `data` at an offset, and poison elsewhere. */
  block(bytes: number, data?: ArrayBufferView, offset = 0): Block {
    // The stand-in's guard pages are better than a margin: they also show a read whose value is thrown away.
    const margin = STAND_IN && this.target === 'cuda' ? 0 : MARGIN_BYTES;
    const words = new Uint32Array(4 * Math.ceil((bytes + margin) / 16)).fill(POISON);
    if (data) words.set(new Uint32Array(data.buffer, data.byteOffset, data.byteLength / 4), offset / 4);
    const block = this.backend.allocate(words.byteLength);
    this.backend.write(block, 0, words);
    this.contents.set(block, words.buffer);
    return block;
  }

  vector(values: Values): Span {
    const length = values.length / partsOf(this.dtype);
    return { block: this.block(values.byteLength, values), dtype: this.dtype, length };
  }

  randomValues(length: number): Values {
    return randomVector(this.dtype, length, this.seed++);
  }

  random(length: number): Span {
    return this.vector(this.randomValues(length));
  }

  poisoned(length: number): Span {
    return { block: this.block(length * bytesOf(this.dtype)), dtype: this.dtype, length };
  }

  /** Without a value, the slot is poisoned. */
  slot(value?: number | Complex): Slot {
    const parts = value === undefined ? undefined : Float64Array.from(typeof value === 'number' ? [value, 0] : value);
    return { block: this.block(MARGIN_BYTES + 16, parts, MARGIN_BYTES), offset: MARGIN_BYTES };
  }

  /** The first of consecutive slots: those with the given values, and then `spare` poisoned ones. */
  slots(values: readonly Complex[], spare = 0): Slot {
    const bytes = MARGIN_BYTES + 16 * (values.length + spare);
    return { block: this.block(bytes, Float64Array.from(values.flat()), MARGIN_BYTES), offset: MARGIN_BYTES };
  }

  /** Its first `count` vectors are random. The others are poisoned, as is what lies between vectors. */
  basis(length: number, size: number, count: number, gapBytes = 0): Basis {
    const width = bytesOf(this.dtype);
    const strideBytes = 16 * Math.ceil((length * width) / 16) + gapBytes;
    const words = new Uint32Array((size * strideBytes) / 4).fill(POISON);
    for (let j = 0; j < count; j++) words.set(new Uint32Array(this.randomValues(length).buffer), (j * strideBytes) / 4);
    return { block: this.block(words.byteLength, words), dtype: this.dtype, length, size, stride: strideBytes / width };
  }

  /** A number of the rig's type: the imaginary part is dropped if that is real. */
  number(re: number, im: number): Complex {
    return [re, isComplex(this.dtype) ? im : 0];
  }

  /** The same coefficient, held on the device. */
  held(value: number | Complex): Ratio {
    return { sign: 1, numerator: this.slot(value) };
  }

  indices(values: ArrayLike<number>): Block {
    return this.block(4 * values.length, Int32Array.from(values));
  }

  /** Uploads a copy and then spoils it, since a back end may keep no reference. */
  async upload(A: Matrix): Promise<Resident> {
    const copy = structuredClone(A);
    const resident = await this.backend.upload(copy);
    copy.values.fill(Number.NaN);
    this.matrices.set(resident, A);
    return resident;
  }

  async read({ block, length }: Span): Promise<Values> {
    const values = zeros(this.dtype, length);
    await this.backend.read(block, 0, values);
    return values;
  }

  async readSlot({ block, offset }: Slot): Promise<Complex> {
    const parts = new Float64Array(2);
    await this.backend.read(block, offset, parts);
    return [parts[0], parts[1]];
  }

  /** The bits that a check last saw in these vectors and slots, and around them, as text. */
  bits(...places: (Span | Slot)[]): string {
    const hash = createHash('sha1');
    for (const { block } of places) hash.update(new Uint8Array(this.contents.get(block) as ArrayBuffer));
    return hash.digest('hex');
  }

  /** The present contents of every block that some commands name. */
  async fetch(commands: unknown): Promise<Map<Block, ArrayBuffer>> {
    const fetchOne = async (block: Block) => {
      const bytes = new Uint8Array((this.contents.get(block) as ArrayBuffer).byteLength);
      await this.backend.read(block, 0, bytes);
      return [block, bytes.buffer] as const;
    };
    return new Map(await Promise.all([...new Set(blocksOf(commands))].map(fetchOne)));
  }

  /** Runs a command. Its outputs must agree with the reference, and all else that it names must keep its bits. */
  async check(command: Command): Promise<void> {
    this.backend.submit([command]);
    const results = await this.fetch(command);
    const outputs = outputsOf(command, this.snapshot(this.contents), this.snapshot(results));
    for (const [block, actual] of results) {
      const accepted = new Uint32Array((this.contents.get(block) as ArrayBuffer).slice(0));
      for (const output of outputs) if (output.block === block) verify(command.kind, output, actual, accepted);
      if (Buffer.from(actual).equals(Buffer.from(accepted.buffer))) continue;
      const word = new Uint32Array(actual).findIndex((bits, k) => bits !== accepted[k]);
      throw new Error(`${command.kind} changed byte ${4 * word} of ${actual.byteLength}, which is none of its results`);
    }
    for (const [block, actual] of results) this.contents.set(block, actual);
  }

  /** Frees all that was made so far. */
  clear(): void {
    for (const block of this.contents.keys()) this.backend.release(block);
    for (const resident of this.matrices.keys()) resident.dispose();
    this.contents.clear();
    this.matrices.clear();
    this.seed = 0;
  }

  private snapshot(contents: Map<Block, ArrayBuffer>): Snapshot {
    return {
      bytes: (block) => contents.get(block) as ArrayBuffer,
      matrix: (resident) => this.matrices.get(resident) as Matrix,
    };
  }
}

/** Declares a suite once for each back end and type. The types share one device. */
export function describeCommands(title: string, body: (rig: Rig) => void, wanted: readonly DType[] = DTYPES): void {
  describeTyped(title, wanted, (target, dtypes) => {
    const rigs = dtypes.map((dtype) => new Rig(target, dtype));
    beforeAll(async () => {
      const backend = await openBackend(target);
      for (const rig of rigs) rig.backend = backend;
    });
    afterAll(() => rigs[0].backend?.dispose());
    for (const rig of rigs) {
      describe(`in ${rig.dtype}`, () => {
        afterEach(() => rig.clear());
        body(rig);
      });
    }
  });
}
