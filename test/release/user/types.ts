// A user's program that is only compiled. The expected errors show that the types have not decayed to `any`.
import { createSolver, type MethodName, openDevice, type SolveResult, solve } from 'sparsolve';
import { readMatrix, writeVector } from 'sparsolve/io';
import { openWorld } from 'sparsolve/mpi';

const A = await readMatrix(new Blob([]), { signal: AbortSignal.timeout(1000) });
const method: MethodName = 'cg';
using solver = await createSolver(A, { method, preconditioner: { type: 'amg', blockSize: 3 } });
const { x }: SolveResult = await solver.solve([1, 2, 3]);
await writeVector(new WritableStream<Uint8Array>(), x, { format: 'npy' });

using gpu = await openDevice();
const resident = await solve(await gpu.matrix(A), gpu.vector(x));
export const buffer: object | undefined = resident.x.gpuBuffer;

const world = await openWorld();
await world.solve(await world.gallery('laplacian2d:8'), x);

// @ts-expect-error There is no such method.
await solve(A, x, { method: 'sor' });
// @ts-expect-error There is no such format.
await writeVector('x.h5', x, { format: 'hdf5' });
// @ts-expect-error A host matrix is not split.
await world.solve(A, x);
// @ts-expect-error The back end is private.
export const connection = gpu.connection;
