/**
 * The files of Abaqus's *MATRIX OUTPUT. With FORMAT=MATRIX INPUT an entry has the node and the degree of freedom of its
 * row and of its column, and with FORMAT=COORDINATE their numbers, from 1. A symmetric matrix may give each pair once.
 */
import { compress, type Triplets } from '../../matrix/compress.js';
import { SparsolveError } from '../../matrix/errors.js';
import { findEntry } from '../../matrix/pattern.js';
import { MAX_INDEX } from '../../matrix/types.js';
import { parseError } from '../errors.js';
import { EntryList, indexOf } from '../lists.js';
import { ask } from '../questions.js';
import type { Contents, Reading } from '../reading.js';
import { layoutOf } from '../table/layout.js';
import type { Text } from '../table/rows.js';
import { type Place, realOf } from '../text/numbers.js';
import { readEntries } from './triplets.js';

/** More than any element has at a node. */
const DOFS = 1024;
/** The most that a Map holds. */
const MOST_UNKNOWNS = 2 ** 24;

/** A number for a node and a degree of freedom, in their order. Internal nodes are negative. */
function keyOf(node: number, dof: number, place: Place): number {
  if (dof >= DOFS) throw place.error(`${dof} is no degree of freedom`);
  return indexOf(node, 'node', -MAX_INDEX, place) * DOFS + indexOf(dof, 'degree of freedom', 1, place);
}

/** Abaqus may order the nodes otherwise than by their labels, so one triangle can lie on both sides of our diagonal. */
function hasMirroredPair(triplets: Triplets): boolean {
  const { rowIdx, colIdx } = triplets;
  if (rowIdx.every((i, k) => i >= colIdx[k]) || rowIdx.every((i, k) => i <= colIdx[k])) return false;
  const stored = compress(triplets);
  return rowIdx.some((i, k) => i !== colIdx[k] && findEntry(stored, colIdx[k], i) >= 0);
}

/** A load file lists only the loaded unknowns, so it takes its matrix to place them. */
async function readLoads(text: Text, keywords: readonly string[], reading: Reading): Promise<Contents> {
  const { rows = 0, nodes, dofs } = reading.matrix ?? {};
  const layout = layoutOf(text.sample, reading);
  const isLabelled = layout.values.length === 3;
  if (!reading.matrix || isLabelled !== (nodes !== undefined) || layout.values.length !== (isLabelled ? 3 : 2)) {
    const doubt =
      'these are loads of Abaqus, which can only be placed as the right-hand side of a matrix in the same form, in one process';
    throw ask(doubt, { option: 'as', values: ['table'] });
  }
  if (keywords.length > 1 || /imag/i.test(keywords[0])) {
    throw new SparsolveError('not-implemented', 'only one case of real loads can be read');
  }
  const places = new Map(Array.from(nodes ?? [], (node, row) => [node * DOFS + (dofs?.[row] ?? 0), row]));
  const entries = new EntryList(reading.maxBytes);
  await readEntries(text, layout, reading, (real, _, place) => {
    const row = isLabelled ? places.get(keyOf(real[0], real[1], place)) : indexOf(real[0], 'row', 1, place) - 1;
    if (row === undefined || row >= rows) throw place.error('the matrix has no such unknown');
    entries.push(row, 0, real[real.length - 1]);
  });
  return entries.toCsr(rows, 1);
}

/** The unknowns are the pairs of node and degree of freedom that occur, in ascending order. */
export async function read(text: Text, reading: Reading): Promise<Contents> {
  const keywords = text.sample.filter((line) => /^\*[a-z]/i.test(line.text));
  if (/^\*cload/i.test(keywords[0]?.text ?? ''))
    return readLoads(
      text,
      keywords.map((line) => line.text),
      reading,
    );
  if (keywords.length > 1) throw parseError('a second keyword follows the matrix', keywords[1].number);
  const keyword = keywords[0]?.text ?? '';
  const factor = /scale factor *= *([^,\s]*)/i.exec(keyword)?.[1] ?? '1';
  const scale = realOf(factor, false, { error: (cause) => parseError(cause, keywords[0].number) });

  const layout = layoutOf(text.sample, reading);
  const width = layout.values.length;
  if (width !== 3 && width !== 5)
    throw parseError(`an entry of Abaqus's has 5 or 3 numbers, not ${width}`, layout.model.number);
  const entries = new EntryList(reading.maxBytes);
  const seen = new Map<number, number>();
  function unknownOf(node: number, dof: number, place: Place): number {
    const key = keyOf(node, dof, place);
    const known = seen.get(key);
    if (known !== undefined) return known;
    if (seen.size === MOST_UNKNOWNS)
      throw new SparsolveError('too-large', `the limit is ${MOST_UNKNOWNS} unknowns; use FORMAT=COORDINATE`);
    return seen.set(key, seen.size).size - 1;
  }
  await readEntries(text, layout, reading, (real, imaginary, place) => {
    if (imaginary[width - 1] !== undefined) throw place.error("Abaqus's values are real");
    const i = width === 5 ? unknownOf(real[0], real[1], place) : indexOf(real[0], 'row', 1, place) - 1;
    const j = width === 5 ? unknownOf(real[2], real[3], place) : indexOf(real[1], 'column', 1, place) - 1;
    entries.push(i, j, scale * real[width - 1]);
  });

  const keys = Float64Array.from(seen.keys()).sort();
  const rowOf = new Int32Array(keys.length);
  for (const [row, key] of keys.entries()) rowOf[seen.get(key) as number] = row;
  if (width === 5) entries.renumber((unknown) => rowOf[unknown]);
  const size = Math.max(entries.lastRow, entries.lastColumn) + 1;
  const isWhole = /unsymmetric/i.test(keyword) || hasMirroredPair(entries.triplets(size, size));
  const A = entries.toCsr(size, size, isWhole ? 'general' : 'symmetric');
  if (width === 3) return A;
  const nodes = Int32Array.from(keys, (key) => Math.floor(key / DOFS));
  return { ...A, nodes, dofs: Int32Array.from(keys, (key, row) => key - nodes[row] * DOFS) };
}
