/** Checks the entries of A and M, and takes the held unknowns out of them. */
import { MatrixReader } from '../auto/properties.js';
import { actsHermitian } from '../auto/symmetry-probe.js';
import type { HostOperator } from '../device/operator.js';
import type { Connection } from '../device/resource.js';
import { isComplex, partsOf, type Values } from '../matrix/dtype.js';
import { SparsolveError } from '../matrix/errors.js';
import type { WorkContext } from '../runtime/context.js';
import { MatrixCopies } from '../system/copies.js';
import { reducedCopies } from '../system/derive.js';
import { holding } from '../system/elimination.js';
import type { SystemMatrix } from '../system/shape.js';
import { indefiniteMass } from './mass.js';
import { type Eigenproblem, type EigenSettings, type Operand, tooFewEigenvalues } from './problem.js';

/** Owns the copies that it makes. */
export class Examiner implements Disposable {
  readonly #device: Connection;
  readonly #context: WorkContext;
  readonly #copies: MatrixCopies[] = [];

  /** The device has double precision, or holds the functions. */
  constructor(device: Connection, context: WorkContext) {
    this.#device = device;
    this.#context = context;
  }

  async examine(
    givenA: SystemMatrix,
    givenM: SystemMatrix | undefined,
    settings: EigenSettings,
  ): Promise<Eigenproblem> {
    const [{ rows, dtype }, { k }] = [givenA, settings];
    const [wholeA, wholeM] = [
      await this.#read('A', new MatrixCopies(givenA)),
      givenM && (await this.#read('M', new MatrixCopies(givenM))),
    ];
    const mask = await maskOf(rows, settings.fixed, wholeA, wholeM);
    const held = Int32Array.from(mask?.keys() ?? []).filter((i) => mask?.[i] === 0);
    const free = rows - held.length;
    if (k > free) {
      const count = held.length > 0 ? `${free} of its ${rows} unknowns are free` : `it has ${rows} rows`;
      throw new SparsolveError('invalid-size', `k is ${k}, which is more eigenvalues than A has: ${count}`);
    }
    const size = wholeA.survey?.largest ? wholeA.survey.smallestRow : 1;
    const A = await this.#reduced('A', wholeA, held, size);
    const M = wholeM && (await this.#reduced('M', wholeM, held, 0));
    const { negativeDiagonals = 0, zeroDiagonals = held.length, emptyRows = held.length } = M?.survey ?? {};
    if (negativeDiagonals > 0)
      throw indefiniteMass(
        `${negativeDiagonals} of the entries on its diagonal ${negativeDiagonals > 1 ? 'are' : 'is'} negative`,
      );
    if (zeroDiagonals > emptyRows) throw indefiniteMass('a row that is not empty has a zero on the diagonal');
    if (k > rows - emptyRows) throw tooFewEigenvalues(k, `at most ${rows - emptyRows}`);
    return { ...settings, A, M, rows, dtype, mask, free, mayLackMass: emptyRows > held.length };
  }

  [Symbol.dispose](): void {
    for (const copies of this.#copies) copies.dispose();
  }

  async #read(name: string, copies: MatrixCopies): Promise<Read> {
    this.#copies.push(copies);
    if (copies.shape.nnz === undefined) return { copies };
    const reader = await MatrixReader.on(copies, this.#device, this.#context);
    const survey = await reader.survey(true).catch((error: unknown) => {
      if (!(error instanceof SparsolveError && error.code === 'invalid-value')) throw error;
      throw new SparsolveError(error.code, error.message.replace(/^A /, `${name} `));
    });
    return { copies, reader, survey };
  }

  async #reduced(name: string, whole: Read, held: Int32Array, placeholder: number): Promise<Operand> {
    const [context, { rows, dtype }] = [this.#context, whole.copies.shape];
    const source = { A: whole.copies, rows: () => whole.copies.localRows(context) };
    const { copies, reader, survey } =
      whole.reader && held.length > 0
        ? await this.#read(name, await reducedCopies(source, { ...holding(rows, held), placeholder }, context))
        : whole;
    if (await (reader?.isHermitian() ?? this.#actsHermitian(copies, held))) {
      return { copies, survey, diagonal: reader && (async () => (await reader.sizes()).diagonals) };
    }
    const hasUnitRows = survey && survey.loneDiagonals > held.length;
    const hint = hasUnitRows ? '. Some of its rows only fix an unknown: list those in fixed' : '';
    throw new SparsolveError(
      'invalid-value',
      `eigs needs a Hermitian ${name}, but it is not ${isComplex(dtype) ? 'equal to its conjugate transpose' : 'symmetric'}${hint}`,
    );
  }

  /** The rows and columns of held unknowns may be anything. */
  async #actsHermitian(copies: MatrixCopies, held: Int32Array): Promise<boolean> {
    const context = this.#context;
    if (held.length === 0) return actsHermitian(await copies.on(this.#device, context), context);
    const operator = (await copies.onHost(context)) as HostOperator;
    const { rows, cols, dtype } = operator;
    const cleared = (x: Values): Values => {
      for (const i of held) x.fill(0, i * partsOf(dtype), (i + 1) * partsOf(dtype));
      return x;
    };
    const apply = async (x: Values, y: Values): Promise<void> => {
      await operator.apply(cleared(x.slice()), y);
      cleared(y);
    };
    return this.#actsHermitian(
      (await this.#read('', new MatrixCopies({ rows, cols, dtype, apply }))).copies,
      new Int32Array(),
    );
  }
}

interface Read extends Pick<Operand, 'copies' | 'survey'> {
  readonly reader?: MatrixReader;
}

/** An unknown with neither stiffness nor mass, as of a node in no element, is held too. */
async function maskOf(
  rows: number,
  fixed: Int32Array | undefined,
  A: Read,
  M: Read | undefined,
): Promise<Float64Array | undefined> {
  const mayHaveUnused = A.survey?.emptyRows && M?.survey?.emptyRows;
  if (!fixed?.length && !mayHaveUnused) return undefined;
  const sizes = mayHaveUnused ? [await A.reader?.sizes(), await M.reader?.sizes()] : [];
  const mask = new Float64Array(rows).map((_, i) => Number(!mayHaveUnused || sizes.some((one) => one?.rows[i] !== 0)));
  for (const i of fixed ?? []) mask[i] = 0;
  return mask;
}
