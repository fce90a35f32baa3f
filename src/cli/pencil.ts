/** Loads a stiffness matrix and its mass matrix, in one type and with one numbering. */
import type { Labels } from '../io/reading.js';
import { cast } from '../io/rounding.js';
import { fromTriplets } from '../matrix/construct.js';
import { toCsr } from '../matrix/convert.js';
import { fromDiagonal } from '../matrix/diagonal.js';
import { isComplex, isSingle } from '../matrix/dtype.js';
import { SparsolveError } from '../matrix/errors.js';
import type { Matrix } from '../matrix/types.js';
import { type InputOptions, loadMatrix, meansGallery } from './inputs.js';

/** A file that names its rows by node may leave out those without mass. */
function renumbered(path: string, given: Matrix & Labels, { rows, nodes, dofs }: Matrix & Labels): Matrix {
  const { nodes: ownNodes, dofs: ownDofs } = given;
  if (!nodes || !dofs || !ownNodes || !ownDofs) return given;
  const rowOf = new Map(Array.from(nodes, (node, i) => [`${node} ${dofs[i]}`, i]));
  const places = ownNodes.map((node, i) => rowOf.get(`${node} ${ownDofs[i]}`) ?? -1);
  const stray = places.indexOf(-1);
  if (stray >= 0) {
    const place = `degree of freedom ${ownDofs[stray]} of node ${ownNodes[stray]}`;
    throw new SparsolveError('invalid-value', `--mass ${path} has ${place}, which the stiffness matrix lacks`);
  }
  const { rowPtr, colIdx, values, dtype } = toCsr(given);
  const rowIdx = new Int32Array(colIdx.length);
  for (const [i, place] of places.entries()) rowIdx.fill(place, rowPtr[i], rowPtr[i + 1]);
  return fromTriplets({ rows, cols: rows, rowIdx, colIdx: colIdx.map((j) => places[j]), values, dtype });
}

/** One column or row of lumped masses stands for a diagonal matrix. */
function asSquare(M: Matrix, { rows }: Matrix): Matrix {
  const isList = M.format === 'dense' && Math.min(M.rows, M.cols) === 1 && M.rows * M.cols === rows;
  return isList ? fromDiagonal(M.values, { dtype: M.dtype }) : M;
}

export async function loadPencil(
  argument: string,
  mass: string | undefined,
  options: InputOptions,
): Promise<{ A: Matrix; M?: Matrix }> {
  const A = await loadMatrix(argument, options);
  if (mass === undefined) return { A };
  // Two matrices of one program are written alike, so `--as` is for both.
  const own = meansGallery(mass) ? options : { ...options, matrix: mass, name: undefined };
  const M = asSquare(renumbered(mass, await loadMatrix(mass, own), A), A);
  const precision = isSingle(A.dtype) && isSingle(M.dtype) ? (['f32', 'c64'] as const) : (['f64', 'c128'] as const);
  const dtype = precision[Number(isComplex(A.dtype) || isComplex(M.dtype))];
  return { A: cast(argument, A, dtype), M: cast(mass, M, dtype) };
}
