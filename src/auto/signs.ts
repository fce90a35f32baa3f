/** What a survey says of the transformations that a matrix may need. */
import type { Survey } from '../device/survey.js';
import { ALIKE } from '../system/transformation.js';
import type { MatrixReader } from './properties.js';
import type { SolverSettings } from './settings.js';

/** A GPU's matrix is searched for components that nothing holds up to this size, or if its survey points to them. */
const SEARCHED_ENTRIES = 200_000;

export function hasAlikeRows({ largest, smallestRow }: Survey): boolean {
  return largest <= ALIKE * smallestRow;
}

/** No column is smaller than its diagonal entry, and those of a Hermitian matrix are its rows. */
export async function isWellScaled(reader: MatrixReader): Promise<boolean> {
  const survey = await reader.survey();
  const hasAlikeDiagonal =
    survey.zeroDiagonals === survey.emptyRows && survey.largest <= ALIKE * survey.smallestDiagonal;
  return hasAlikeRows(survey) && (hasAlikeDiagonal || reader.isHermitian());
}

/** Whether to look for components whose rows sum to zero. `placeholders` counts the rows that were taken out. */
export async function mayFloat(
  reader: MatrixReader,
  { seeksNullSpace }: SolverSettings,
  placeholders = 0,
): Promise<boolean> {
  const [{ balancedRows, emptyRows }, { shape, communicator }] = [await reader.survey(), reader.A];
  if (!seeksNullSpace || communicator || balancedRows === 0) return false;
  const isWorthIt =
    reader.isOnHost ||
    (shape.nnz ?? 0) <= SEARCHED_ENTRIES ||
    balancedRows + placeholders === shape.rows ||
    emptyRows > 0;
  return isWorthIt && reader.isHermitian();
}
