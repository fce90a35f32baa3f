// What a user's page does with the package. Each task returns plain data, which the test judges.
import { createSolver, gallery, openDevice, scale, solve } from 'sparsolve';
import { readMatrix, writeMatrix } from 'sparsolve/io';

const failure = ({ name, code, message }) => ({ name, code, message });

async function solveGallery({ name, dtype, ...options }) {
  const A = gallery(name, { dtype });
  const result = await solve(A, Array(A.rows).fill(1), options);
  return { ...result, x: [...result.x], history: [...result.history] };
}

/** Solves until a second thread has done some of the work, if there is one. */
async function useThreads({ name, threads }) {
  const device = await openDevice('cpu', { threads });
  const a = await device.matrix(gallery(name));
  for (let solves = 1; ; solves++) {
    const { x } = await solve(a, Array(a.rows).fill(1), { method: 'cg', preconditioner: 'jacobi' });
    const chunks = device.connection.backend.chunksByThread();
    if (chunks[1] === 0 && solves < 100) continue;
    device.dispose();
    return { x: [...x], chunks };
  }
}

/** Each choice's x from a synchronous update and solve, and from their twins. */
async function frames({ name, choices }) {
  const [A, found] = [gallery(name), []];
  const [tripled, b] = [scale(A, 3), Array(A.rows).fill(1)];
  for (const choice of choices) {
    const solver = await createSolver(A, { ...choice, backend: 'cpu', threads: 2 });
    solver.updateSync(tripled);
    const { x } = solver.solveSync(b);
    await solver.update(tripled);
    found.push([[...x], [...(await solver.solve(b)).x]]);
    solver.dispose();
  }
  return found;
}

async function abortOnTimer() {
  const A = gallery('diffusion2d:500');
  const controller = new AbortController();
  const onProgress = () => setTimeout(() => controller.abort('stopped'));
  const options = { method: 'cg', preconditioner: 'none', signal: controller.signal, onProgress };
  return solve(A, Array(A.rows).fill(1), options).then(
    ({ status }) => status,
    (reason) => reason,
  );
}

async function roundTrip({ name, format }) {
  const chunks = [];
  await writeMatrix(new WritableStream({ write: (chunk) => void chunks.push(chunk) }), gallery(name), { format });
  return [...(await readMatrix(new File(chunks, `A.${format}`))).values];
}

async function readBytes(bytes) {
  return [...(await readMatrix(new Uint8Array(bytes))).values];
}

async function askForNode() {
  return [
    await openDevice('cuda').catch(failure),
    await readMatrix('A.mtx').catch(failure),
    await writeMatrix('A.mtx', gallery('laplacian2d:2')).catch(failure),
  ];
}

export const tasks = { solveGallery, useThreads, frames, abortOnTimer, roundTrip, readBytes, askForNode };
