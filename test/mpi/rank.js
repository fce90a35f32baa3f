// A rank of a test's job. It runs the functions that arrive on rank 0's input, and rank 0 prints what all ranks got.
import { createInterface } from 'node:readline';
import { deserialize, serialize } from 'node:v8';
import { sharedDevice } from '../../dist/api/shared.js';
import { openWorld } from '../../dist/distributed/index.js';

const world = await openWorld();
const lines = world.rank === 0 ? createInterface(process.stdin)[Symbol.asyncIterator]() : undefined;

/** Rows `starts[rank]` to `starts[rank + 1]` of a whole matrix, as `world.csr` takes them. */
function rowsOf({ dtype, cols, rowPtr, colIdx, values }, starts) {
  const [start, end] = starts.slice(world.rank);
  const [first, last] = [rowPtr[start], rowPtr[end]];
  const parts = dtype.startsWith('c') ? 2 : 1;
  return {
    dtype,
    rows: end - start,
    cols,
    rowPtr: rowPtr.slice(start, end + 1).map((pointer) => pointer - first),
    colIdx: colIdx.slice(first, last),
    values: values.slice(first * parts, last * parts),
  };
}

/** This rank's rows of a whole vector. */
function partOf(vector, { dtype, start, end }) {
  const parts = dtype.startsWith('c') ? 2 : 1;
  return vector.slice(start * parts, end * parts);
}

/** What this rank's solvers hold on the CPU. */
async function usedBytes() {
  return (await sharedDevice({ backend: 'cpu', threads: 1 }, { worthAGpu: false })).memory().used;
}

/** A module of the build, by its path there. */
const load = (path) => import(`../../dist/${path}`);

for (;;) {
  const [line] = await world.gather((await lines?.next())?.value);
  if (!line) break;
  const { source, input } = deserialize(Buffer.from(line, 'base64'));
  const task = new Function(`return ${source}`)();
  const outcome = await task({ world, rowsOf, partOf, usedBytes, load }, input).then(
    (value) => ({ value }),
    ({ name, code, message }) => ({ error: { name, code, message } }),
  );
  const all = await world.gather(serialize(outcome).toString('base64'));
  if (world.rank === 0) console.log(`outcomes ${all.join(' ')}`);
}
