// The host functions of the tests' module.
import { isMainThread } from 'node:worker_threads';

export async function load({ failsInWorkers }) {
  if (failsInWorkers && !isMainThread) throw new Error('no library here');
  return () => ({ hostThread: () => (isMainThread ? 0 : 1) });
}
