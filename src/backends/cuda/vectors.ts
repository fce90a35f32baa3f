/** Launches of kernels/vector.cu. */
import type { Advance, Append, Combine, Copy, Dot, Fill, Multiply, Reduce } from '../../device/commands.js';
import type { Span } from '../../device/storage.js';
import { bytesOf, type DType } from '../../matrix/dtype.js';
import { Arguments } from './arguments.js';
import { THREADS } from './context.js';
import { type Plan, persistentGrid } from './plan.js';

/** The commands that take one pass over vectors. */
type VectorCommand = Fill | Copy | Multiply | Combine | Advance | Append | Dot | Reduce;

/** From this size, a copy is left to the driver, whose own is 9% faster than the kernel. It cannot obey a guard. */
const DRIVER_COPY_BYTES = 2 ** 22;

/** How many values one 16-byte load brings. */
export function packOf(dtype: DType): number {
  return 16 / bytesOf(dtype);
}

function writeOperands(args: Arguments, command: VectorCommand): Arguments {
  switch (command.kind) {
    case 'fill':
      return args.pointers(command.out).coefficient(command.value);
    case 'copy':
      return args.pointers(command.out, command.x, undefined);
    case 'multiply':
      return args.pointers(command.out, command.x, command.y);
    case 'combine': {
      const { out, x, y, alpha, beta, squares, third, dot } = command;
      args.pointers(out, x, y).coefficient(alpha).coefficient(beta);
      args.pointers(squares?.plain, squares?.weighted).weight(squares?.weight ?? 1);
      return args
        .pointers(third?.z)
        .coefficient(third?.gamma ?? 0)
        .pointers(dot?.with, dot?.into);
    }
    case 'append': {
      const { basis, index, alpha, x, scaled } = command;
      args.pointers(basis).ints(basis.stride, basis.size).pointers(index).coefficient(alpha);
      return args.pointers(x, scaled?.out).weight(scaled?.weight ?? 1);
    }
    case 'advance': {
      const { x, p, z, alpha, beta, weight } = command;
      return args.pointers(x, p, z).coefficient(alpha).coefficient(beta).weight(weight);
    }
    case 'dot':
      return args.pointers(command.into, command.x, command.y);
    case 'reduce':
      return args.pointers(command.into, command.x, undefined);
  }
}

function kernelName(command: VectorCommand): string {
  if (command.kind === 'reduce') return command.reduction;
  return command.kind === 'combine' && (command.third || command.dot) ? 'combineFully' : command.kind;
}

/** `isLast` says whether this is the last kernel of the command that is being planned. */
export function planVector(plan: Plan, command: VectorCommand, isLast = true): void {
  const { dtype, length }: Span = command.kind === 'fill' ? command.out : command.x;
  const bytes = length * bytesOf(dtype);
  if (command.kind === 'copy' && !plan.guard && bytes >= DRIVER_COPY_BYTES && command.out.block !== command.x.block) {
    plan.addCopy(command.out.block, command.x.block, bytes);
    return;
  }
  const kernel = plan.kernel('vector', dtype, kernelName(command));
  const pass = plan.ending(new Arguments().guard(plan.guard).ints(length, plan.nextDirection()), isLast);
  plan.add(kernel, persistentGrid(kernel, length / packOf(dtype) / THREADS), writeOperands(pass, command));
}
