/** Reads the user's files, and tells A from b by what they hold. It runs in the worker. */
import type { CsrMatrix, DenseMatrix, Matrix } from 'sparsolve';
import type { Vectors } from 'sparsolve/io';
import { rhsOf } from '#built/io/calls.js';
import { questionOf } from '#built/io/questions.js';
import type { Contents, Labels } from '#built/io/reading.js';
import { counted, listed } from '../common/numbers.js';
import { type Job, messageOf } from '../common/serve.js';
import { checkedMatrix, checkedRhs } from './checks.js';
import { askAboutReading, askAboutRhs, askAboutRole } from './doubts.js';
import { type Item, nameOf, type Question, type Role } from './items.js';
import { type Owner, open } from './open.js';
import { MOST_BYTES } from './problems.js';

export interface NamedMatrix {
  readonly name: string;
  readonly A: CsrMatrix;
  /** The right-hand side that the same file holds. */
  readonly rhs?: Vectors;
  /** Why that was left out, if it was. */
  readonly rhsFault?: string;
  readonly labels: Labels;
}

export interface NamedVectors {
  readonly name: string;
  readonly b: Vectors;
}

/** What some files have brought. */
export interface Delivery {
  readonly matrix?: NamedMatrix;
  readonly rhs?: NamedVectors;
}

/** An item as it was first read. With no role, it could be either A or b. */
type FirstReading = { readonly role: 'b' } | { readonly role?: 'A'; readonly contents: Contents };

const OTHER = { A: 'b', b: 'A' } as const;

const RULE = 'this page takes a matrix, a right-hand side, or one of each';

/** A single column is b wherever it was dropped. Several that do not make a square may be b, or a problem of least squares. */
function roleOf({ format, rows, cols }: Matrix, given: Role | undefined, rowsOfA: number): Role | undefined {
  const isDense = format === 'dense';
  if (cols === 1 ? rows > 1 || isDense : rows === 1 && (isDense || cols === rowsOfA)) return 'b';
  return given ?? (rows !== cols && (isDense || (rows === rowsOfA && cols < rows)) ? undefined : 'A');
}

/** Text that the reader cannot place as a matrix may plainly be a vector. */
async function isColumn(item: Item, job: Job<number>, owner: Owner): Promise<boolean> {
  return open(item, job, owner).then(
    ({ cols }) => cols === 1,
    () => false,
  );
}

async function readFirst(item: Item, job: Job<number>, owner: Owner): Promise<FirstReading> {
  if (item.role === 'b') return { role: 'b' };
  try {
    const contents = await open(item, job);
    const role = contents.rhs ? 'A' : roleOf(contents, item.role, owner.rows);
    return role === 'b' ? { role } : { role, contents };
  } catch (error) {
    const isText = questionOf(error)?.choices.some(({ option }) => option !== 'name');
    if (isText && (await isColumn(item, job, owner))) return { role: 'b' };
    throw error;
  }
}

async function readRhs(item: Item, job: Job<number>, owner: Owner): Promise<Vectors> {
  return checkedRhs(nameOf(item), (await open(item, job, owner)) as DenseMatrix, owner.rows);
}

/** With `wantsRhs`, it asks which of several right-hand sides in the file is meant. A faulty one does not cost the matrix. */
async function matrixOf(
  item: Item,
  contents: Contents,
  job: Job<number>,
  wantsRhs: boolean,
): Promise<NamedMatrix | Omit<Question, 'item'>> {
  const [name, { nodes, dofs }] = [nameOf(item), contents];
  const matrix = { name, A: checkedMatrix(name, contents), labels: { nodes, dofs } };
  if (item.rhsName === false) return matrix;
  try {
    if (item.rhsName)
      return { ...matrix, rhs: await readRhs({ ...item, options: { name: item.rhsName } }, job, contents) };
    const rhs = rhsOf(contents, MOST_BYTES);
    return { ...matrix, rhs: rhs && checkedRhs(name, rhs, contents.rows) };
  } catch (error) {
    job.signal.throwIfAborted();
    const question = questionOf(error);
    if (question) return wantsRhs ? askAboutRhs(name, question) : matrix;
    return { ...matrix, rhsFault: `The right-hand side in ${name} is not in use (${messageOf(error)}).` };
  }
}

/** Takes a matrix, a right-hand side, or one of each. `inUse` is the matrix that the worker holds. */
export async function readItems(items: readonly Item[], inUse: Owner, job: Job<number>): Promise<Delivery | Question> {
  if (items.length > 2) throw new Error(`${counted(items.length, 'file')} came at once; ${RULE}`);
  const readings: FirstReading[] = [];
  const contentsOf = (k: number): Contents | undefined =>
    (readings[k] as { contents?: Contents } | undefined)?.contents;
  let current = 0;
  try {
    for (; current < items.length; current++)
      readings.push(await readFirst(items[current], job, contentsOf(0) ?? inUse));
    // Of two, one that is plain settles the other.
    const roles = readings.map(({ role }, k): Role | undefined => role ?? OTHER[readings[1 - k]?.role as Role]);
    const [unsettled, ofA, ofB] = [undefined, 'A', 'b'].map((role) => roles.indexOf(role as Role));
    if (unsettled >= 0)
      return { item: unsettled, ...askAboutRole(nameOf(items[unsettled]), contentsOf(unsettled) as Matrix) };
    if (roles[0] === roles[1]) {
      throw new Error(
        `${listed(items.map(nameOf).sort())} are both ${ofA < 0 ? 'right-hand sides' : 'matrices'}; ${RULE}`,
      );
    }
    const contents = contentsOf(ofA);
    const matrix = contents && (await matrixOf(items[ofA], contents, job, ofB < 0));
    if (matrix && 'doubt' in matrix) return { item: ofA, ...matrix };
    if (ofB < 0) return { matrix };
    current = ofB;
    return { matrix, rhs: { name: nameOf(items[ofB]), b: await readRhs(items[ofB], job, contents ?? inUse) } };
  } catch (error) {
    const question = questionOf(error);
    if (question) return { item: current, ...askAboutReading(nameOf(items[current]), question) };
    throw error;
  }
}
