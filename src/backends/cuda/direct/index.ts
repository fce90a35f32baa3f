/** Factorizations and triangular solves on the GPU. */
import type { Factorizations } from '../../../device/factors.js';
import { Allocations } from '../matrices/base.js';
import type { Stream } from '../stream.js';
import { prepareFrontal } from './frontal.js';
import { uploadTriangles } from './triangular.js';

export function factorizationsOn(stream: Stream): Factorizations {
  async function owning<T>(build: (allocations: Allocations) => Promise<T>): Promise<T> {
    const allocations = new Allocations(stream);
    try {
      return await build(allocations);
    } catch (error) {
      allocations.dispose();
      throw error;
    }
  }
  return {
    frontal: (structure, options, context) => owning((own) => prepareFrontal(own, structure, options, context)),
    triangular: (factors, context) => owning((own) => uploadTriangles(own, factors, context)),
  };
}
