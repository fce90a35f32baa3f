/** Turns commands into the words of `abi.ts`. */
import type {
  Append,
  Basis,
  Coefficient,
  Command,
  Grid,
  Orthogonalize,
  Product,
  Reduce,
  Relax,
  ScalarOp,
  Scalars,
  Weight,
} from '../../device/commands.js';
import { addressOf, toInstruction } from '../../device/scalar-code.js';
import type { Resident, Slot, Span } from '../../device/storage.js';
import { bytesOf, DTYPES, type DType } from '../../matrix/dtype.js';
import { Kernel, MOST_PROJECTIONS, Op, PASS_COLUMNS, PASS_SWEEPS, STRIP_BYTES, Term, Word } from './abi.js';
import { CHUNK_ENTRIES, CHUNK_VALUES, chunksFor } from './chunks.js';
import type { CpuMatrix } from './resident.js';

/** The widths of a tile of several sweeps: its halo adds a sixth to the work of the narrowest, and 1% to the widest. */
const NARROWEST_BAND = 64;
const WIDEST_BAND = 1024;

/** Several tiles, so that the streams of a basis run long. */
const BASIS_CHUNK_VALUES = 8192;

const REDUCTIONS: Record<Reduce['reduction'], Kernel> = {
  sum: Kernel.Sum,
  norm1: Kernel.Norm1,
  norm2: Kernel.Norm2,
  normInf: Kernel.NormInf,
};

export interface Code {
  /** Valid until the next call of `encode`. */
  readonly words: Uint32Array;
  /** The kibibytes that are moved by commands that threads can share. */
  readonly sharedCost: number;
}

function wordsOf(command: Command): number {
  return Word.Words + (command.kind === 'scalars' ? Op.Words * command.ops.length : 0);
}

function doesNothing(command: Command): boolean {
  return (command.kind === 'relax' && command.sweeps === 0) || (command.kind === 'product' && command.columns === 0);
}

/** A kernel has room for one sum, or one pair of squares. Any other sum becomes a command of its own. */
function withOneSumEach(given: readonly Command[]): Command[] {
  const commands: Command[] = [];
  for (const command of given) {
    commands.push(command);
    if (command.kind === 'combine' && command.dot) {
      commands.push({ kind: 'dot', x: command.dot.with, y: command.out, into: command.dot.into });
    } else if (command.kind === 'product' && command.square) {
      commands.push({ kind: 'dot', x: command.y, y: command.y, into: command.square });
    }
  }
  return commands;
}

/** A plain product with one vector, whose coefficients no command can change. */
function isPlainProduct(command: Command | undefined): command is Product {
  if (command?.kind !== 'product' || command.transpose || command.selection || (command.columns ?? 1) !== 1)
    return false;
  return typeof command.alpha === 'number' && typeof command.beta === 'number';
}

export class Encoder {
  private readonly threads: number;
  private words = new Uint32Array(0);
  private doubles = new Float64Array(0);
  /** The first word of the current command. */
  private at = 0;
  private sharedCost = 0;

  constructor(threads: number) {
    this.threads = threads;
  }

  encode(given: readonly Command[]): Code {
    const commands = withOneSumEach(given);
    const length = commands.reduce((total, command) => total + wordsOf(command), 0);
    if (length > this.words.length) {
      this.words = new Uint32Array(length);
      this.doubles = new Float64Array(this.words.buffer);
    }
    this.words.fill(0, 0, length);
    this.at = 0;
    this.sharedCost = 0;
    let done = 0;
    for (let index = 0; index < commands.length; index++) {
      const command = commands[index];
      if (doesNothing(command)) continue;
      this.set(Word.Bytes, 4 * wordsOf(command));
      this.set(Word.Passes, 1);
      this.command(command);
      const lag = done === 0 ? this.lagBetween(command, commands[index + 1]) : 0;
      this.set(Word.Done, done);
      this.set(Word.Lag, lag);
      done = lag && this.words[this.at + Word.Chunks] - lag;
      this.at += wordsOf(command);
    }
    return { words: this.words.subarray(0, this.at), sharedCost: this.sharedCost };
  }

  /**
   * Two products with one matrix, as in smoothing, go through it together: the second a few chunks behind the first,
   * where the entries and vectors are still in cache. Only one thread takes the chunks in their order.
   */
  private lagBetween(first: Command, second: Command | undefined): number {
    if (this.threads > 1 || !isPlainProduct(first) || !isPlainProduct(second)) return 0;
    if (first.matrix !== second.matrix || first.dot) return 0;
    return (first.matrix as CpuMatrix).operand(false, 1).description.Lag ?? 0;
  }

  private command(command: Command): void {
    switch (command.kind) {
      case 'fill':
        this.vectors(Kernel.Fill, command.out);
        this.coefficient(Word.Alpha, command.value);
        break;
      case 'copy':
        this.vectors(Kernel.Copy, command.out, command.x);
        break;
      case 'multiply':
        this.vectors(Kernel.Multiply, command.out, command.x, command.y);
        break;
      case 'combine':
        this.vectors(Kernel.Combine, command.out, command.x, command.y);
        this.coefficients(command);
        this.set(Word.Slot, addressOf(command.squares?.plain));
        this.set(Word.WeightedSlot, addressOf(command.squares?.weighted));
        this.weight(command.squares?.weight ?? 1);
        this.set(Word.Z, command.third?.z.block.address ?? 0);
        this.coefficient(Word.Gamma, command.third?.gamma ?? 0);
        break;
      case 'append':
        this.append(command);
        break;
      case 'orthogonalize':
        this.orthogonalize(command);
        break;
      case 'advance':
        this.vectors(Kernel.Advance, command.x, command.p, command.z);
        this.coefficients(command);
        this.weight(command.weight);
        break;
      case 'dot':
        this.vectors(Kernel.Dot, command.x, command.x, command.y);
        this.set(Word.Slot, addressOf(command.into));
        break;
      case 'reduce':
        this.vectors(REDUCTIONS[command.reduction], command.x, command.x);
        this.set(Word.Slot, addressOf(command.into));
        break;
      case 'product':
        this.product(command);
        break;
      case 'residual':
        this.byRows(Kernel.Residual, command.matrix);
        this.operands(command.out, command.x, command.b);
        this.set(Word.Slot, addressOf(command.scale));
        this.set(Word.Excess, command.excess?.block.address ?? 0);
        this.set(Word.Except, command.errors?.except?.block.address ?? 0);
        this.set(Word.Largest, addressOf(command.errors?.xLargest));
        this.set(Word.Normwise, addressOf(command.errors?.normwise));
        this.set(Word.Componentwise, addressOf(command.errors?.componentwise));
        break;
      case 'inverseDiagonal':
        this.byRows(Kernel.InverseDiagonal, command.matrix);
        this.operands(command.out);
        this.set(Word.Absolute, command.absolute ? 1 : 0);
        break;
      case 'relax':
        this.relax(command);
        break;
      case 'defect':
        this.grid(Kernel.Defect, command, chunksFor(command.x.length, CHUNK_VALUES), 3);
        break;
      case 'scalars':
        this.scalars(command);
    }
  }

  private set(word: number, value: number): void {
    this.words[this.at + word] = value;
  }

  private setDouble(word: number, value: number): void {
    this.doubles[(this.at + word) / 2] = value;
  }

  /** `values` is about how many a pass moves. */
  private header(kernel: Kernel, dtype: DType, chunks: number, values: number): void {
    const cost = Math.ceil((values * bytesOf(dtype) + 1) / chunks / 1024);
    this.set(Word.Kernel, kernel);
    this.set(Word.Type, DTYPES.indexOf(dtype));
    this.set(Word.Chunks, chunks);
    this.set(Word.Cost, cost);
    if (chunks > 1) this.sharedCost += cost * chunks * this.words[this.at + Word.Passes];
  }

  private operands(out: Span, x?: Span, y?: Span): void {
    this.set(Word.Out, out.block.address);
    this.set(Word.X, x?.block.address ?? 0);
    this.set(Word.Y, y?.block.address ?? 0);
  }

  private vectors(kernel: Kernel, out: Span, x?: Span, y?: Span): void {
    this.header(kernel, out.dtype, chunksFor(out.length, CHUNK_VALUES), 3 * out.length);
    this.set(Word.Length, out.length);
    this.operands(out, x, y);
  }

  private coefficient(word: Word, value: Coefficient): void {
    if (typeof value === 'number') {
      this.setDouble(word + Term.Re, value);
    } else if ('numerator' in value) {
      this.setDouble(word + Term.Re, value.sign);
      this.set(word + Term.Numerator, addressOf(value.numerator));
      this.set(word + Term.Denominator, addressOf(value.denominator));
    } else {
      this.setDouble(word + Term.Re, value[0]);
      this.setDouble(word + Term.Im, value[1]);
    }
  }

  private coefficients({ alpha, beta }: { readonly alpha: Coefficient; readonly beta: Coefficient }): void {
    this.coefficient(Word.Alpha, alpha);
    this.coefficient(Word.Beta, beta);
  }

  private weight(weight: Weight): void {
    if (typeof weight === 'number') this.setDouble(Word.Factor, weight);
    else this.set(Word.Weight, weight.block.address);
  }

  private basis({ size, stride, dtype }: Basis, count: Slot): void {
    this.set(Word.BasisSize, size);
    this.set(Word.Stride, stride * bytesOf(dtype));
    this.set(Word.Count, addressOf(count));
  }

  private append({ basis, index, alpha, x, scaled }: Append): void {
    this.vectors(Kernel.Append, basis, x, scaled?.out);
    this.basis(basis, index);
    this.coefficient(Word.Alpha, alpha);
    this.weight(scaled?.weight ?? 1);
  }

  private orthogonalize({ basis, count, w, subtract, square, project, summary }: Orthogonalize): void {
    const chunks = Math.min(chunksFor(w.length, BASIS_CHUNK_VALUES), chunksFor(MOST_PROJECTIONS, basis.size));
    this.header(Kernel.Orthogonalize, w.dtype, chunks, (2 + basis.size / 2) * w.length);
    this.set(Word.Length, w.length);
    this.operands(w, basis);
    this.basis(basis, count);
    this.set(Word.Slot, addressOf(subtract && square));
    this.set(Word.Subtract, addressOf(subtract?.table));
    this.set(Word.SubtractRow, addressOf(subtract?.row));
    this.set(Word.Project, addressOf(project?.table));
    this.set(Word.ProjectRow, addressOf(project?.row));
    this.set(Word.Summary, addressOf(summary?.into));
    this.set(Word.Against, addressOf(summary?.against));
  }

  private product(command: Product): void {
    const { matrix, columns = 1, selection } = command;
    const passColumns = Math.min(columns, PASS_COLUMNS);
    const operand = (matrix as CpuMatrix).operand(command.transpose !== undefined, passColumns);
    const { Rows, Cols, BlockSize = 1 } = operand.description;
    this.set(Word.Passes, Math.ceil(columns / PASS_COLUMNS));
    this.header(
      Kernel.Product,
      matrix.dtype,
      operand.chunks,
      passColumns * ((matrix as CpuMatrix).entries + Rows + Cols),
    );
    this.operands(command.y, command.x, command.from);
    this.set(Word.Partner, (command.dotWith ?? command.x).block.address);
    this.set(Word.Smooths, command.smoothing === undefined ? 0 : 1);
    this.weight(command.smoothing ?? 1);
    this.coefficients(command);
    this.set(Word.Matrix, operand.address);
    this.set(Word.Columns, columns);
    this.set(Word.Conjugate, command.transpose === 'conjugate' ? 1 : 0);
    this.set(Word.Slot, addressOf(command.dot));
    this.set(Word.Length, selection?.mask?.count ?? Rows / BlockSize);
    this.set(Word.Mask, selection?.mask?.rows.address ?? 0);
    this.set(Word.RangeStart, selection?.ranges?.start.address ?? 0);
    this.set(Word.RangeEnd, selection?.ranges?.end.address ?? 0);
  }

  private byRows(kernel: Kernel, matrix: Resident): void {
    const operand = (matrix as CpuMatrix).operand(false, 1);
    this.header(kernel, matrix.dtype, operand.chunks, 2 * (matrix.values.length + matrix.rows));
    this.set(Word.Matrix, operand.address);
  }

  private grid(kernel: Kernel, grid: Grid, chunks: number, valuesPerCell: number): void {
    this.header(kernel, grid.x.dtype, chunks, valuesPerCell * grid.rows * grid.cols);
    this.operands(grid.scratch, grid.x, grid.rhs);
    this.set(Word.Length, grid.scratch.length);
    this.set(Word.Rows, grid.rows);
    this.set(Word.Cols, grid.cols);
    this.set(Word.Ld, grid.ld);
  }

  /** A cell's bits do not depend on its tile, so tiles may follow the number of threads. */
  private relax(command: Relax): void {
    const { rows, cols, sweeps } = command;
    const fused = command.kernel === 'fused' && sweeps > 2;
    // An even number of passes ends in x.
    const passes = 2 * Math.ceil(sweeps / (fused ? PASS_SWEEPS : 1) / 2);
    const depth = Math.ceil(sweeps / passes);
    const chunks = chunksFor(rows * cols * depth, CHUNK_ENTRIES);
    const strips = fused ? Math.ceil((rows * bytesOf(command.x.dtype)) / STRIP_BYTES) : Math.ceil(chunks / cols);
    const forThreads = Math.min(Math.ceil(this.threads / strips), Math.ceil(cols / NARROWEST_BAND));
    const bands = fused ? Math.max(Math.ceil(cols / WIDEST_BAND), forThreads) : Math.min(chunks, cols);
    this.set(Word.Passes, passes);
    this.grid(Kernel.Relax, command, Math.min(chunks, chunksFor(2 * strips * bands - 1, 1)), 2 + depth);
    this.set(Word.Sweeps, sweeps);
    this.set(Word.Strips, strips);
    this.set(Word.Bands, bands);
    this.setDouble(Word.Factor, command.omega);
  }

  /** It has no chunks: its instructions run in the step that finishes a command. */
  private scalars({ ops }: Scalars): void {
    this.set(Word.Kernel, Kernel.Scalars);
    for (let index = 0; index < ops.length; index++) this.instruction(Word.Words + index * Op.Words, ops[index]);
  }

  private instruction(start: number, op: ScalarOp): void {
    const { opcode, immediate, into, a, b } = toInstruction(op);
    const { words } = this;
    const at = this.at + start;
    words[at + Op.Code] = opcode;
    words[at + Op.Immediate] = immediate;
    words[at + Op.Into] = into;
    if (op.op === 'set') {
      this.setDouble(start + Op.Value + Term.Re, op.value[0]);
      this.setDouble(start + Op.Value + Term.Im, op.value[1]);
    } else {
      words[at + Op.A] = a;
      words[at + Op.B] = b;
    }
  }
}
