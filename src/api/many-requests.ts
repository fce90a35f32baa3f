/** Checks the vectors of `solveMany`. */
import type { DeviceVector } from '../device/vector.js';
import { sameLength } from '../matrix/arguments.js';
import type { Values } from '../matrix/dtype.js';
import type { Numbers, VectorInput, VectorList } from '../matrix/types.js';
import { hasColumns, listOf, unpackColumn } from '../matrix/vectors.js';
import type { SolveManyOptions } from './options.js';
import { checkRequest, type Request, type Target } from './requests.js';

export function checkRequests(
  solver: Target,
  given: VectorList | readonly DeviceVector[],
  options: SolveManyOptions,
): Request[] {
  const { dtype } = solver.loop.problem.A.shape;
  const bs = listOf<VectorInput | DeviceVector>('the list of right-hand sides', given, dtype);
  const each = <T>(name: string, vectors?: Parameters<typeof listOf<T>>[1]): ReturnType<typeof listOf<T>> => {
    const list = vectors == null ? [] : listOf(name, vectors, dtype);
    if (vectors != null) sameLength(name, list.length, bs.length, 'one for each right-hand side');
    return list;
  };
  const { fixedValues, outs: targets, transpose } = options;
  const isList = hasColumns(fixedValues) ? fixedValues.cols !== 1 : typeof fixedValues?.[0] === 'object';
  const held = isList ? each('fixedValues', fixedValues as VectorList) : bs.map(() => fixedValues as Numbers);
  const [x0s, outs] = [each('x0s', options.x0s), each('outs', targets)];
  return bs.map((b, k) => {
    const request = checkRequest(solver, b, { x0: x0s[k], out: outs[k], fixedValues: held[k], transpose }, `[${k}]`);
    if (!hasColumns(targets)) return request;
    return { ...request, deliver: () => unpackColumn(request.out as Values, targets, k) };
  });
}
