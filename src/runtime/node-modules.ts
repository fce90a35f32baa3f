import { createRequire } from 'node:module';

interface NodeModules {
  'node:fs': typeof import('node:fs');
  'node:os': typeof import('node:os');
  'node:path': typeof import('node:path');
  'node:worker_threads': typeof import('node:worker_threads');
  'node:zlib': typeof import('node:zlib');
}

/**
 * One of Node's own modules, loaded when it is first asked for. An `import` would read all its exports, and so load the
 * streams and whatever else they lead to, which takes longer than a small solve.
 */
export const nodeModule: <Name extends keyof NodeModules>(name: Name) => NodeModules[Name] = createRequire(
  process.execPath,
);
