/** The scalar type of work that stays on a device. A back end may lack a type, and no file is rounded unasked. */
import { TRAITS } from '../api/devices.js';
import type { BackendSettings } from '../api/shared.js';
import { DTYPES, type DType, isComplex } from '../matrix/dtype.js';
import { SparsolveError } from '../matrix/errors.js';
import { isGenerated } from './files.js';
import { type InputOptions, meansGallery } from './inputs.js';

type Options = BackendSettings & InputOptions;

function dtypesOf({ backend = 'auto' }: Options): readonly DType[] {
  return backend === 'auto' ? DTYPES : TRAITS[backend].dtypes;
}

/** Throws unless the back end that was named computes in the type. */
export function checkPrecision(options: Options, dtype: DType): void {
  const dtypes = dtypesOf(options);
  if (dtypes.includes(dtype)) return;
  const advice = `${isComplex(dtype) ? '' : `pass --dtype ${dtypes[0]}, or `}choose another --backend`;
  const cause = `${options.backend} does this in ${dtypes.join(', ')} only, not in ${dtype}`;
  throw new SparsolveError('not-implemented', `${cause}; ${advice}`);
}

/** The options, with the type of a back end that has only one, if none of the inputs is a file. */
export function withPrecision<T extends Options>(options: T, ...inputs: (string | undefined)[]): T {
  if (options.dtype) checkPrecision(options, options.dtype);
  const isFile = (word: string | undefined): boolean => word !== undefined && !isGenerated(word) && !meansGallery(word);
  const dtypes = dtypesOf(options);
  return dtypes.length === 1 && !inputs.some(isFile) ? { ...options, dtype: dtypes[0] } : options;
}
