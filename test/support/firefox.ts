/** Debian's Firefox. Playwright drives only its own build, so here a page runs by itself and posts what it found. */
import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { existsSync, mkdtempSync, rmSync, writeFileSync } from 'node:fs';
import { createServer } from 'node:http';
import type { AddressInfo } from 'node:net';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { json } from 'node:stream/consumers';
import { onTestFinished } from 'vitest';

const FIREFOX = process.env.SPARSOLVE_FIREFOX ?? '/usr/bin/firefox-esr';

/** The obstacle, if there is no browser. */
export const NO_FIREFOX = existsSync(FIREFOX) ? undefined : `there is no Firefox at ${FIREFOX}`;

/** All that is not for this machine goes to a proxy that refuses it, and no name is looked up. */
const preferences = (port: number) => ({
  'network.proxy.type': 1,
  'network.proxy.http': '127.0.0.1',
  'network.proxy.http_port': port,
  'network.proxy.ssl': '127.0.0.1',
  'network.proxy.ssl_port': port,
  'network.proxy.allow_bypass': false,
  'network.proxy.failover_direct': false,
  'network.dns.disabled': true,
  'network.trr.mode': 5,
  'network.captive-portal-service.enabled': false,
  'network.connectivity-service.enabled': false,
  'datareporting.healthreport.uploadEnabled': false,
  'datareporting.policy.dataSubmissionEnabled': false,
  'toolkit.telemetry.shutdownPingSender.enabled': false,
  'browser.startup.homepage_override.mstone': 'ignore',
  'browser.newtab.preload': false,
  'dom.ipc.processPrelaunch.enabled': false,
});

/** Opens a page, and returns the JSON that it posts to the address after its `#`. */
export async function reportInFirefox(url: string): Promise<unknown> {
  const server = createServer();
  const reported = new Promise((resolve) => {
    server.on('request', async (request, response) => {
      if (request.url === '/report') resolve(await json(request));
      response.writeHead(request.url === '/report' ? 204 : 403, { 'Access-Control-Allow-Origin': '*' }).end();
    });
  });
  await once(server.listen(0, '127.0.0.1'), 'listening');
  const { port } = server.address() as AddressInfo;
  const profile = mkdtempSync(join(tmpdir(), 'sparsolve-firefox-'));
  const lines = Object.entries(preferences(port)).map(
    ([name, value]) => `user_pref("${name}", ${JSON.stringify(value)});\n`,
  );
  writeFileSync(join(profile, 'user.js'), lines.join(''));
  const args = ['--headless', '--no-remote', '--profile', profile, `${url}#http://127.0.0.1:${port}/report`];
  const env = { ...process.env, HOME: profile, MOZ_CRASHREPORTER_DISABLE: '1' };
  const firefox = spawn(FIREFOX, args, { env, stdio: 'ignore', detached: true });
  const exited = once(firefox, 'exit');
  onTestFinished(async () => {
    if (firefox.exitCode === null && firefox.signalCode === null) process.kill(-firefox.pid, 'SIGKILL');
    await exited;
    server.close().closeAllConnections();
    rmSync(profile, { recursive: true, maxRetries: 5 });
  });
  return Promise.race([
    reported,
    exited.then(([code]) => Promise.reject(new Error(`Firefox has exited with ${code}`))),
  ]);
}
