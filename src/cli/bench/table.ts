/** The tables of `sparsolve bench`: a line for each contender of a case, printed as the case ends. */
import type { Outcome, Timed } from './compare.js';

/** One contender of one case. */
export interface Line extends Timed, Omit<Outcome, 'entries'> {
  /** GB/s over that of a copy. */
  readonly copyShare?: number;
}

/** A cell without a value stays blank. */
export type Column = readonly [title: string, width: number, cell: (line: Line) => string | number | undefined];

/** Three significant digits, or all those before the point. */
export function figure(value: number | undefined): string {
  if (value === undefined) return '';
  return value >= 99.95 ? value.toFixed(0) : value.toPrecision(3);
}

/** A share in whole percent. */
export function percent(share: number | undefined): string {
  return share === undefined ? '' : `${Math.round(100 * share)}%`;
}

/** Of `bench cg`. */
export const SOLVE_COLUMNS: readonly Column[] = [
  ['rows', 8, (line) => line.rows],
  ['entries', 9, (line) => line.nnz],
  ['iterations', 10, (line) => line.iterations],
  ['updated', 8, (line) => line.updatedResidual?.toExponential(1)],
  ['true', 8, (line) => line.trueResidual?.toExponential(1)],
  ['set-up ms', 9, (line) => (line.contender.endsWith('+copy') ? 'included' : figure(line.setupMs))],
  ['solve ms', 8, (line) => figure(line.ms)],
];

const KERNEL_COLUMNS: readonly Column[] = [
  ['ms', 8, (line) => figure(line.ms)],
  ['GFLOP/s', 8, (line) => figure(line.gflops)],
  ['GB/s', 7, (line) => figure(line.gbPerSecond)],
  ['of copy', 7, (line) => percent(line.copyShare)],
];

/** Of `bench spmv`, `bsr` and `gemv`. */
export const PRODUCT_COLUMNS: readonly Column[] = [
  ['rows', 8, (line) => line.rows],
  ['entries', 9, (line) => line.nnz],
  ...KERNEL_COLUMNS,
  ['layout', 14, (line) => line.layout],
];

/** Of `bench relax`. */
export const RELAX_COLUMNS: readonly Column[] = [
  ...KERNEL_COLUMNS,
  ['Gcell/s', 8, (line) => figure(line.gflops && line.gflops / 8)],
];

/** Its widths are fixed, so that a line can be printed before the next is known. */
export class Table {
  constructor(
    private readonly columns: readonly Column[],
    private readonly nameWidth: number,
  ) {}

  header(): string {
    return this.#join(
      'case',
      'dtype',
      'by',
      this.#cells(([title]) => title),
    );
  }

  line(line: Line): string {
    return this.#join(
      line.case,
      line.dtype,
      line.contender,
      this.#cells(([, , cell]) => String(cell(line) ?? '')),
    );
  }

  remark(line: Pick<Line, 'case' | 'dtype' | 'contender'>, text: string): string {
    return this.#join(line.case, line.dtype, line.contender, text);
  }

  #cells(text: (column: Column) => string): string {
    return this.columns.map((column) => text(column).padStart(column[1])).join('  ');
  }

  #join(name: string, dtype: string, contender: string, rest: string): string {
    return `${name.padEnd(this.nameWidth)}  ${dtype.padEnd(5)}  ${contender.padEnd(9)}  ${rest}`;
  }
}
