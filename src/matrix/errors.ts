/** Why a call failed. Later releases may add codes. */
export type ErrorCode =
  | 'invalid-size'
  | 'invalid-value'
  | 'missing-argument'
  | 'not-implemented'
  | 'parse'
  | 'too-large'
  | 'out-of-memory'
  | 'unavailable'
  | 'device-lost'
  | 'disposed';

/** The one error that the library throws. Its message names the argument and the cause. */
export class SparsolveError extends Error {
  override readonly name = 'SparsolveError';
  readonly code: ErrorCode;

  constructor(code: ErrorCode, message: string, options?: ErrorOptions) {
    super(message, options);
    this.code = code;
  }
}

/** @internal A row of A rules out a preconditioner. `before` and `after` are the message around the row's number. */
export class RowError extends SparsolveError {
  readonly fault: 'zero-diagonal' | 'negative-diagonal' | 'weak-diagonal' | 'singular-block';
  readonly row: number;

  constructor(fault: RowError['fault'], before: string, row: number, after = '') {
    super('invalid-value', `${before} row ${row} (from 0)${after}`);
    this.fault = fault;
    this.row = row;
  }
}

/** @internal The host grants too few addresses. `limit` says which of its settings is the cause, where that is known. */
export class AddressShortage extends SparsolveError {
  readonly limit: string | undefined;

  constructor(message: string, limit: string | undefined, cause?: unknown) {
    super('out-of-memory', limit ? `${message}: ${limit}` : message, { cause });
    this.limit = limit;
  }
}

/** @internal */
export function notFinite(name: string, row?: number, column?: number): SparsolveError {
  const place = row === undefined ? '' : ` in row ${row}${column === undefined ? '' : `, column ${column}`} (from 0)`;
  return new SparsolveError('invalid-value', `${name} holds a value that is not finite (NaN or Infinity)${place}`);
}

/** @internal `example` names one of the values. */
export function allLost(example: string, dtype: string): SparsolveError {
  return new SparsolveError('invalid-value', `${example}, and all nonzero values are below the range of ${dtype}`);
}

/** @internal Whether an error says that the work is more than a device can hold. */
export function isShortage(error: unknown): boolean {
  return error instanceof SparsolveError && (error.code === 'too-large' || error.code === 'out-of-memory');
}
