/** Matrices and users' functions in the one form that solvers and preconditioners work with: as steps. */

import type { Values } from '../matrix/dtype.js';
import { recycledZeros } from '../matrix/recycling.js';
import type { Steps } from '../matrix/steps.js';
import { isPromise, outsideBlocking } from '../runtime/blocking.js';
import type { WorkContext } from '../runtime/context.js';
import { inTurns } from '../runtime/event-loop.js';
import type { Coefficient, Product, Residual, Weight } from './commands.js';
import type { DeviceOperator, HostOperator } from './operator.js';
import type { HostStep, Step } from './recording.js';
import type { Resident, Slot, Span } from './storage.js';
import { DeviceVector } from './vector.js';
import type { Workspace } from './workspace.js';

/** y = α·A·x + βy, by default y = Ax, and the sums of a `Product`. */
interface Application extends Pick<Product, 'dot' | 'dotWith' | 'square'> {
  readonly alpha?: Coefficient;
  readonly beta?: Coefficient;
  readonly adjoint?: boolean;
}

export interface Linear {
  /** Present if its entries are on the device. */
  readonly matrix?: Resident;
  apply(x: Span, y: Span, application?: Application): Step[];
  /** out = scale · (b − Ax), as accurately as the matrix allows. Without entries, it leaves the `extras` as they are. */
  residual(x: Span, b: Span, scale: Slot, out: Span, extras?: Pick<Residual, 'excess' | 'errors'>): Step[];
}

/** M⁻¹: a real diagonal, which kernels can apply as they go, or steps that set z = M⁻¹r and dot = r·z. */
export type Preconditioner =
  | { readonly weight: Weight }
  | {
      apply(r: Span, z: Span, sums?: { readonly dot?: Slot }): Step[];
      /** A has a negative diagonal, and M, to be positive, stands for −A. */
      readonly isOfNegated?: boolean;
    };

/** z = M⁻¹r and, if asked for, dot = r·z. */
export function precondition(M: Preconditioner, r: Span, z: Span, dot?: Slot): Step[] {
  if (!('weight' in M)) return M.apply(r, z, { dot });
  if (typeof M.weight !== 'number') return multiplyElementwise(M.weight, r, z, dot);
  return [{ kind: 'combine', out: z, alpha: M.weight, x: r, beta: 0, y: r, dot: dot && { with: r, into: dot } }];
}

export function multiplyElementwise(diagonal: Span, r: Span, z: Span, dot?: Slot): Step[] {
  const product: Step = { kind: 'multiply', out: z, x: diagonal, y: r };
  return dot ? [product, { kind: 'dot', x: r, y: z, into: dot }] : [product];
}

/** `adjointOperand` is how a product names Aᴴ. */
export function fromMatrix(
  matrix: Resident,
  adjointOperand: Pick<Product, 'matrix' | 'transpose'> = { matrix, transpose: 'conjugate' },
): Linear {
  return {
    matrix,
    apply: (x, y, { alpha = 1, beta = 0, adjoint, ...sums } = {}) => [
      { kind: 'product', ...(adjoint ? adjointOperand : { matrix }), x, y, alpha, beta, ...sums },
    ],
    residual: (x, b, scale, out, extras) => [{ kind: 'residual', matrix, x, b, scale, out, ...extras }],
  };
}

/** What is left of an application once `product` holds Ax. */
function finishProduct(product: Span, x: Span, y: Span, application: Application): Step {
  const { alpha = 1, beta = 0, dot, dotWith = x, square } = application;
  const sums = { squares: square && { plain: square }, dot: dot && { with: dotWith, into: dot } };
  return { kind: 'combine', out: y, alpha, x: product, beta, y, ...sums };
}

/** diag(left)·A·diag(right), for a square A. Both diagonals are real. */
export function scaledLinear(
  A: Pick<Linear, 'apply'>,
  left: Span,
  right: Span,
  workspace: Workspace,
): Pick<Linear, 'apply'> {
  const [input, product] = workspace.vectors(2);
  return {
    apply: (x, y, application = {}) => [
      { kind: 'multiply', out: input, x, y: application.adjoint ? left : right },
      ...A.apply(input, product, { adjoint: application.adjoint }),
      { kind: 'multiply', out: product, x: product, y: application.adjoint ? right : left },
      finishProduct(product, x, y, application),
    ],
  };
}

/** The function writes a vector of its own, so that a call which the guard could not hold back does no harm. */
function fromCalls(workspace: Workspace, call: (x: Span, y: Span, adjoint: boolean) => HostStep): Linear {
  const results = new Map<number, Span>();
  const resultLike = ({ length }: Span): Span => {
    const result = results.get(length) ?? workspace.vector(length);
    results.set(length, result);
    return result;
  };
  return {
    apply: (x, y, application = {}) => [
      call(x, resultLike(y), application.adjoint ?? false),
      finishProduct(resultLike(y), x, y, application),
    ],
    residual: (x, b, numerator, out) => [
      call(x, resultLike(b), false),
      { kind: 'combine', out, alpha: { sign: 1, numerator }, x: b, beta: { sign: -1, numerator }, y: resultLike(b) },
    ],
  };
}

function onHost(
  workspace: Workspace,
  compute: (x: Values, y: Values, adjoint: boolean, context: WorkContext) => Promise<unknown>,
): Linear {
  const { backend, dtype } = workspace;
  return fromCalls(workspace, (x, y, adjoint) => {
    const [input, output] = [recycledZeros(dtype, x.length), recycledZeros(dtype, y.length)];
    return {
      kind: 'host',
      waits: true,
      async run(context): Promise<void> {
        await backend.read(x.block, 0, input);
        context.check();
        await compute(input, output.fill(0), adjoint, context);
        context.check();
        backend.write(y.block, 0, output);
      },
    };
  });
}

/** A user's function, which an abort leaves running. */
export function fromHostOperator(operator: Pick<HostOperator, 'apply' | 'applyAdjoint'>, workspace: Workspace): Linear {
  return onHost(workspace, (x, y, adjoint, context) =>
    context.wait(outsideBlocking(() => operator[adjoint ? 'applyAdjoint' : 'apply']?.(x, y))),
  );
}

/** The library's own work on the host, which an abort or a disposal stops at its next pause. It has no adjoint. */
export function fromHostSteps(apply: (x: Values, y: Values) => Steps, workspace: Workspace): Linear {
  return onHost(workspace, (x, y, _, context) => inTurns(apply(x, y), context));
}

export function fromDeviceOperator(operator: DeviceOperator, workspace: Workspace): Linear {
  const lend = (span: Span): DeviceVector => workspace.adopt(new DeviceVector(operator.connection, span, 'borrowed'));
  return fromCalls(workspace, (x, y, adjoint) => {
    const [input, output] = [lend(x), lend(y)];
    return {
      kind: 'host',
      waits: false,
      async run(context): Promise<void> {
        operator.use('the operator');
        const result = outsideBlocking(() => operator.map[adjoint ? 'applyAdjoint' : 'apply']?.(input, output));
        if (isPromise(result)) await context.wait(operator.unlessDisposed('the operator', Promise.resolve(result)));
      },
    };
  });
}
