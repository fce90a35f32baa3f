import { fresh } from '../matrix/fresh.js';
import { type Recyclable, recyclingFrom } from '../matrix/recycling.js';

const areAlike = (a: Recyclable, b: Recyclable): boolean => a.constructor === b.constructor && a.length === b.length;

function takeFrom<T extends Recyclable>(arrays: Recyclable[], type: new (length: number) => T, length: number): T {
  const at = arrays.findIndex((array) => array.constructor === type && array.length === length);
  return at < 0 ? fresh(type, length) : (arrays.splice(at, 1)[0] as T);
}

/** The arrays of a call that is repeated. It keeps two sets, since the old matrix stays until the new one is set up. */
export class Recycler {
  #inUse: Recyclable[] = [];
  #spare: Recyclable[] = [];

  run<T>(work: () => T): T {
    const taken: Recyclable[] = [];
    const result = recyclingFrom((type, length) => {
      const array = takeFrom(this.#spare, type, length);
      taken.push(array.fill(0));
      return array;
    }, work);
    // A call with fewer rounds than the one before leaves arrays over, which a later one may need.
    const unused = this.#spare.filter((array) => taken.some((other) => areAlike(array, other)));
    // The first call also makes the second's arrays, so that only it allocates.
    this.#spare = taken.map(({ constructor: type, length }) =>
      takeFrom(this.#inUse, type as Int32ArrayConstructor, length),
    );
    this.#spare.push(...unused, ...this.#inUse.filter((array) => taken.some((other) => areAlike(array, other))));
    this.#inUse = taken;
    return result;
  }
}
