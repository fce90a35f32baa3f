/** Servers for the demo. */
import { once } from 'node:events';
import { existsSync, mkdtempSync, readFileSync, renameSync, rmSync, writeFileSync } from 'node:fs';
import { createServer as createPlainServer } from 'node:http';
import type { AddressInfo } from 'node:net';
import { tmpdir } from 'node:os';
import { extname, join } from 'node:path';
import { fileURLToPath } from 'node:url';
import { build, createServer } from 'vite';
import config from '../../demo/vite.config.js';

export interface Hosting {
  readonly isolated: boolean;
  /** Served as `npm run demo` serves it. Otherwise a static host serves the build, from a path below its root. */
  readonly development?: boolean;
}

export interface Site {
  readonly url: string;
  close(): Promise<void>;
}

const SETTINGS = {
  ...config,
  root: fileURLToPath(new URL('../../demo', import.meta.url)),
  configFile: false,
  logLevel: 'warn',
} as const;

const FOLDER = '/someone/some%20project/';

const TYPES: Record<string, string> = {
  '.html': 'text/html',
  '.js': 'text/javascript',
  '.css': 'text/css',
  '.svg': 'image/svg+xml',
};

/** Vite starts with an empty cache, as it does for a newcomer. */
async function serveSources(headers: object): Promise<Site> {
  const cacheDir = mkdtempSync(join(tmpdir(), 'sparsolve-demo-'));
  const server = await createServer({
    ...SETTINGS,
    cacheDir,
    server: { ...config.server, port: 0, headers: { ...headers } },
  });
  await server.listen();
  const close = () => server.close().finally(() => rmSync(cacheDir, { recursive: true, force: true }));
  return { url: server.resolvedUrls?.local[0] as string, close };
}

/** The text of each file of the build, which is made once for all test files. */
async function builtFiles(): Promise<Record<string, string>> {
  const kept = join(process.env.SPARSOLVE_TEST_SCRATCH, 'demo.json');
  if (!existsSync(kept)) {
    const { output } = await build({ ...SETTINGS, build: { ...config.build, write: false } });
    const files = output.map(({ fileName, code, source }) => [fileName, code ?? Buffer.from(source).toString()]);
    writeFileSync(`${kept}.${process.pid}`, JSON.stringify(Object.fromEntries(files)));
    renameSync(`${kept}.${process.pid}`, kept);
  }
  return JSON.parse(readFileSync(kept, 'utf8'));
}

async function serveBuild(headers: object): Promise<Site> {
  const files = await builtFiles();
  const server = createPlainServer(({ url }, response) => {
    const name = Object.keys(files).find((file) => FOLDER + file === (url === FOLDER ? `${url}index.html` : url));
    if (!name) return void response.writeHead(404).end();
    response.writeHead(200, { ...headers, 'content-type': TYPES[extname(name)] }).end(files[name]);
  });
  await once(server.listen(0, '127.0.0.1'), 'listening');
  const url = `http://127.0.0.1:${(server.address() as AddressInfo).port}${FOLDER}`;
  return { url, close: async () => void server.close() };
}

export function serve({ isolated, development }: Hosting): Promise<Site> {
  return (development ? serveSources : serveBuild)((isolated && config.server?.headers) || {});
}
