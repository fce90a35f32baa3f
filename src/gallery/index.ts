/** Generated problems, by name. */
import { checkOptions, finite, oneOf, required, show } from '../matrix/arguments.js';
import { DTYPES, type DType } from '../matrix/dtype.js';
import { SparsolveError } from '../matrix/errors.js';
import { type Keep, keepAll } from '../matrix/rows.js';
import { nearest } from '../matrix/suggest.js';
import { type CsrMatrix, MAX_INDEX, type ValuesFrom } from '../matrix/types.js';
import { FAMILIES, type Family } from './families.js';
import { type Request, type Slab, withDtype } from './storage.js';

/** How a matrix is generated. */
export interface GalleryOptions {
  /** Default `f64`. */
  readonly dtype?: DType;
  /** A whole number from 0 to 2³² − 1. Default 1. */
  readonly seed?: number;
  /** Gives `grid2d` and `grid3d` a diagonal of ones, as `:loops` after the size does. */
  readonly selfLoops?: boolean;
  /** A matrix whose arrays would take more is refused. Default 4 GiB. */
  readonly maxBytes?: number;
}

/** @internal */
export const GALLERY_OPTIONS = ['dtype', 'seed', 'selfLoops', 'maxBytes'] satisfies (keyof GalleryOptions)[];

/** What a gallery name may start with. */
export const FAMILY_NAMES = FAMILIES.map(({ name }) => name);

function familyOf(word: string): Family {
  const family = FAMILIES.find(({ name }) => name === word);
  if (family) return family;
  const near = nearest(word, FAMILY_NAMES);
  const hint = near.length > 0 ? `did you mean ${near.join(' or ')}?` : `it has ${FAMILY_NAMES.join(', ')}`;
  throw new SparsolveError('invalid-value', `the gallery has no family ${show(word)}; ${hint}`);
}

function sizesOf(name: string, family: Family): number[] {
  const match = family.sizes.exec(name.slice(family.name.length + 1));
  const sizes = match?.slice(1).map(Number);
  if (!sizes || sizes.includes(0)) {
    throw new SparsolveError('invalid-size', `${show(name)} must be ${family.usage}, with whole numbers from 1 up`);
  }
  if (Math.max(...sizes) > MAX_INDEX)
    throw new SparsolveError('too-large', `${show(name)} has a size over ${MAX_INDEX}`);
  return sizes;
}

function requestOf(name: string, family: Family, options: GalleryOptions, keep: Keep): Request {
  const seed = options.seed ?? 1;
  if (typeof seed !== 'number' || seed !== seed >>> 0) {
    throw new SparsolveError(
      'invalid-value',
      `seed must be a whole number from 0 to ${2 ** 32 - 1}, not ${show(seed)}`,
    );
  }
  const selfLoops = oneOf('selfLoops', options.selfLoops ?? false, [true, false]) || name.endsWith(':loops');
  if (selfLoops && !family.usage.includes(':loops')) {
    throw new SparsolveError('invalid-value', `selfLoops applies to grid2d and grid3d, not to ${family.name}`);
  }
  const maxBytes = options.maxBytes === Infinity ? Infinity : finite('maxBytes', options.maxBytes ?? 2 ** 32, 0);
  return { name, dtype: oneOf('dtype', options.dtype ?? 'f64', DTYPES), seed, selfLoops, maxBytes, keep };
}

/**
 * @internal Some rows of a matrix, with the bits that they have in the whole. The limits apply to those rows. The caller
 * checks the names of the options.
 */
export function gallerySlab(name: string, options: GalleryOptions, keep: Keep, onOutline?: Request['onOutline']): Slab {
  if (typeof required('name', name) !== 'string') {
    throw new SparsolveError('invalid-value', `name must be a text such as "laplacian2d:64", not ${show(name)}`);
  }
  const family = familyOf(name.split(':', 1)[0]);
  const sizes = sizesOf(name, family);
  const request = requestOf(name, family, options, keep);
  const slab = family.build({ ...request, onOutline }, ...sizes);
  return { ...slab, A: withDtype(slab.A, request.dtype) };
}

/** The matrix of a name such as `laplacian2d:512`. The same name, type and seed give the same bits. */
export function gallery<D extends DType | undefined = undefined>(
  name: string,
  options?: GalleryOptions & { readonly dtype?: D },
): CsrMatrix<ValuesFrom<Float64Array, D>>;
export function gallery(name: string, options: GalleryOptions = {}): CsrMatrix {
  return gallerySlab(name, checkOptions(options, GALLERY_OPTIONS), keepAll).A;
}
