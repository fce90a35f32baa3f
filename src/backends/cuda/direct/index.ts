/** Factorizations and triangular solves on the GPU. */
import type { Factorizations } from '../../../device/factors.js';
import { FOR_FACTORS } from '../common-kernels.js';
import { Allocations } from '../matrices/base.js';
import type { Stream } from '../stream.js';
import { prepareFrontal } from './frontal.js';
import { updateFamily } from './levels.js';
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
    async frontal(structure, options, context) {
      const products = [updateFamily(stream.context, options.dtype), 'updatePanel', 'updateRest'] as const;
      await stream.context.compiler.prepare([products, ...FOR_FACTORS], options.dtype, context);
      return owning((own) => prepareFrontal(own, structure, options, context));
    },
    triangular: (factors, context) => owning((own) => uploadTriangles(own, factors, context)),
  };
}
