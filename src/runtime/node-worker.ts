import { parentPort } from 'node:worker_threads';
import { loadHost } from './node-platform.js';
import { listen, type Port } from './worker.js';

listen(parentPort as unknown as Port, loadHost);
