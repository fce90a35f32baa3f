/** The matrices and right-hand sides that the worker holds, and the systems that they make. */
import { type CsrMatrix, gallery, multiply, type Values } from 'sparsolve';
import type { Vectors } from 'sparsolve/io';
import { diagonalOf, type SymmetryFacts, symmetryOf } from '#built/cli/statistics.js';
import { madeComplex } from '#built/matrix/dtype.js';
import type { Job } from '../common/serve.js';
import type { Item, Question } from './items.js';
import { type NamedMatrix, type NamedVectors, readItems } from './read.js';

/** Where b comes from: A times a known vector, ones, the matrix's own file, or a file of its own. */
export type RhsKind = 'known' | 'ones' | 'included' | 'file';

/** Ax = b, in double precision. */
export interface System {
  readonly A: CsrMatrix;
  readonly b: Vectors;
  /** The x from which b was made. */
  readonly known?: Values;
}

/** What the page knows about a right-hand side from a file. Each that is read gets a new `id`. */
export interface RhsFacts extends Omit<Vectors, 'values'> {
  readonly id: number;
  readonly name: string;
}

/** What the page knows about the matrix. */
export interface Facts {
  readonly id: number;
  readonly name: string;
  readonly isFile: boolean;
  readonly rows: number;
  readonly cols: number;
  readonly entries: number;
  readonly isComplex: boolean;
  readonly symmetry: SymmetryFacts['symmetry'];
  readonly isHermitian: boolean;
  /** A saddle point has some. */
  readonly zeroDiagonals: number;
  readonly labels: NamedMatrix['labels'];
}

/** What the worker holds after a load. */
export interface Holdings {
  readonly facts: Facts;
  readonly included?: RhsFacts;
  /** Why the matrix's own right-hand side was left out, if it was. */
  readonly rhsFault?: string;
  readonly file?: RhsFacts;
}

interface HeldMatrix extends NamedMatrix {
  readonly facts: Facts;
}

/** Ones would not do as the known x: many matrices send them to zero. */
function knownVector({ cols, dtype }: CsrMatrix): Values {
  const length = dtype === 'c128' ? 2 * cols : cols;
  return Float64Array.from({ length }, (_, k) => 1 + Math.sin((5 * k) / length));
}

function asComplex<T extends CsrMatrix | Vectors>(data: T): T {
  return data.dtype === 'c128' ? data : { ...data, dtype: 'c128', values: madeComplex(data.values, 'c128') };
}

/** The page loads a problem of the gallery before it asks for anything else. */
export class Store {
  #matrix!: HeldMatrix;
  /** The last matrix from a file, which a look at the gallery does not lose. */
  #fromFile!: HeldMatrix;
  #rhs: (NamedVectors & { readonly id: number }) | undefined;
  #loads = 0;

  get A(): CsrMatrix {
    return this.#matrix.A;
  }

  /** Takes a name in the gallery. */
  generate(name: string): Holdings {
    this.#matrix = this.#held({ name, A: gallery(name), labels: {} }, false);
    return this.#holdings();
  }

  /** Takes what the files hold, or none of it. Reports the share that has been read. */
  async read(items: readonly Item[], job: Job<number>): Promise<Holdings | Question> {
    const read = await readItems(items, { rows: this.A.rows, ...this.#matrix.labels }, job);
    if ('doubt' in read) return read;
    if (read.matrix) this.#matrix = this.#fromFile = this.#held(read.matrix, true);
    if (read.rhs) this.#rhs = { ...read.rhs, id: ++this.#loads };
    return this.#holdings();
  }

  /** Goes back to the last matrix from a file. */
  restore(): Holdings {
    this.#matrix = this.#fromFile;
    return this.#holdings();
  }

  /** Lets go of the right-hand side that came in a file of its own. */
  forgetRhs(): Holdings {
    this.#rhs = undefined;
    return this.#holdings();
  }

  /** If one of A and b is complex, both are made so. */
  async system(kind: RhsKind): Promise<System> {
    const { A, rhs } = this.#matrix;
    const column = { rows: A.rows, cols: 1 };
    if (kind === 'known') {
      const known = knownVector(A);
      const values = await multiply(A, known, { backend: 'cpu', threads: 1 });
      if (!values.every(Number.isFinite))
        throw new Error('A times the known vector overflows. Choose another right-hand side.');
      return { A, b: { ...column, dtype: A.dtype, values }, known };
    }
    const given = { included: rhs, file: this.#rhs?.b, ones: undefined }[kind];
    const b = given ?? { ...column, dtype: 'f64', values: new Float64Array(A.rows).fill(1) };
    return A.dtype === b.dtype ? { A, b } : { A: asComplex(A), b: asComplex(b) };
  }

  #held(matrix: NamedMatrix, isFile: boolean): HeldMatrix {
    const { name, A, labels } = matrix;
    const [{ rows, cols }, isComplex] = [A, A.dtype === 'c128'];
    const { symmetry, asymmetry } = symmetryOf(A);
    const isHermitian = symmetry === 'hermitian' || (symmetry === 'symmetric' && (!isComplex || asymmetry === 0));
    const sizes = { rows, cols, entries: A.colIdx.length, zeroDiagonals: diagonalOf(A).zero };
    return {
      ...matrix,
      facts: { id: ++this.#loads, name, isFile, ...sizes, isComplex, symmetry, isHermitian, labels },
    };
  }

  #holdings(): Holdings {
    const [{ facts, rhs, rhsFault }, own] = [this.#matrix, this.#rhs];
    const factsOf = ({ id, name }: { id: number; name: string }, { dtype, rows, cols }: Vectors): RhsFacts => {
      return { id, name, dtype, rows, cols };
    };
    return { facts, rhsFault, included: rhs && factsOf(facts, rhs), file: own && factsOf(own, own.b) };
  }
}
