/**
 * The objects of a PETSc binary file, as MatLoad and VecLoad document them. All numbers are big-endian. The file does not
 * say how PETSc was built, so the size of a scalar is the one with which its objects follow one another to its end.
 */
import type { DType } from '../../matrix/dtype.js';
import { Stored } from '../binary.js';
import { parseError, truncated } from '../errors.js';
import { checkCount } from '../variables.js';

export const CLASS_IDS = { Vec: 1211214, Mat: 1211216, IS: 1211218 };
const [FIRST_CLASS_ID, LAST_CLASS_ID] = [1211213, 1211225];

/** In place of the number of entries, for a matrix that is stored dense, by rows. */
const DENSE = -1;

export interface PetscObject {
  readonly kind: 'Mat' | 'Vec';
  readonly rows: number;
  readonly cols: number;
  /** Of a sparse matrix. */
  readonly pattern?: { readonly lengths: Stored; readonly columns: Stored };
  readonly scalars: Uint8Array;
}

interface Walk {
  readonly scalarBytes: number;
  readonly objects: PetscObject[];
  /** How many class numbers were found after scalars, each of which confirms their size. */
  confirmed: number;
  fault?: unknown;
}

function walk(bytes: Uint8Array, scalarBytes: number): Walk {
  const result: Walk = { scalarBytes, objects: [], confirmed: 0 };
  const type = bytes[1] === 0 ? 'i8' : 'i4';
  let at = 0;
  function take(length: number, what: string): Uint8Array {
    if (at + length > bytes.length) throw truncated(`inside ${what}`);
    at += length;
    return bytes.subarray(at - length, at);
  }
  const integers = (count: number, what: string): Stored =>
    new Stored(take(count * Number(type[1]), what), type, false);
  function size(least = 0): number {
    const value = integers(1, 'the header of an object').at(0);
    if (value < least) throw parseError(`the file is damaged: an object has the size ${value}`);
    return value;
  }
  function matrix(): PetscObject {
    const [rows, cols, count] = [size(), size(), size(DENSE)];
    const pattern =
      count === DENSE
        ? undefined
        : {
            lengths: integers(rows, 'the row lengths of a matrix'),
            columns: integers(count, 'the columns of a matrix'),
          };
    return {
      kind: 'Mat',
      rows,
      cols,
      pattern,
      scalars: take((pattern ? count : rows * cols) * scalarBytes, 'the values of a matrix'),
    };
  }
  try {
    while (at < bytes.length) {
      const id = integers(1, 'the header of an object').at(0);
      if (id < FIRST_CLASS_ID || id > LAST_CLASS_ID)
        throw parseError('the file is truncated or damaged: its objects do not add up to its length');
      checkCount(result.objects.length);
      if (result.objects.length > 0) result.confirmed++;
      if (id === CLASS_IDS.Mat) result.objects.push(matrix());
      else if (id === CLASS_IDS.IS) integers(size(), 'an index set');
      else if (id === CLASS_IDS.Vec) {
        const rows = size();
        result.objects.push({
          kind: 'Vec',
          rows,
          cols: 1,
          scalars: take(rows * scalarBytes, 'the values of a vector'),
        });
      } else throw parseError(`the file holds an object of PETSc's class ${id}; only Mat, Vec and IS can be read`);
    }
  } catch (fault) {
    result.fault = fault;
  }
  return result;
}

const SAMPLED_PAIRS = 4096;

/**
 * The evidence, in bits, that the scalars are pairs of singles and not doubles. The second half of a double is zero or
 * as good as random. A single is near the others in size, as one random word in eight is, and often a round number.
 */
function evidenceOfSingles(objects: readonly PetscObject[]): number {
  let bits = 0;
  for (const { scalars } of objects.slice(0, 16)) {
    const [words, singles] = [new Stored(scalars, 'u4', false), new Stored(scalars, 'f4', false)];
    const pairs = Array.from({ length: Math.min(words.length >> 1, SAMPLED_PAIRS) }, (_, k) => 2 * k);
    const largest = Math.max(...pairs.map((k) => Math.abs(singles.at(k))));
    for (const [word, single] of new Map(pairs.map((k) => [words.at(k + 1), singles.at(k + 1)]))) {
      if (single === 0) continue;
      // A double that came from a single has three bits in its second half.
      const isRound = word % 2 ** 16 === 0 && word % 2 ** 29 !== 0;
      bits += Math.abs(Math.log2(Math.abs(single) / largest)) < 16 ? (isRound ? 10 : 3) : -4;
    }
  }
  return bits;
}

/** Doubles give so much evidence in about one file in a million. */
const CONVINCING_BITS = 20;

/** The objects, and the type of their scalars. `asked` decides where the evidence is slight. */
export function objectsOf(bytes: Uint8Array, asked: DType | undefined): { objects: PetscObject[]; dtype: DType } {
  const walks = [8, 16, 4].map((scalarBytes) => walk(bytes, scalarBytes));
  const likeliest = walks.toSorted((a, b) => b.confirmed - a.confirmed || Number(!b.fault) - Number(!a.fault))[0];
  const { objects, scalarBytes, confirmed, fault } = likeliest;
  if (fault) throw fault;
  if (scalarBytes === 16) return { objects, dtype: 'c128' };
  const bits = evidenceOfSingles(objects);
  if (scalarBytes === 8) return { objects, dtype: bits >= (asked === 'c64' ? 1 : CONVINCING_BITS) ? 'c64' : 'f64' };
  if (confirmed > 0 || bits > 0 || asked === 'f32') return { objects, dtype: 'f32' };
  throw truncated('halfway through its values, unless they are in single precision; if so, give the dtype f32');
}
