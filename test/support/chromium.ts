/** The browser of the tests. */
import { existsSync } from 'node:fs';
import type { Browser } from 'playwright-core';

const CHROMIUM = process.env.SPARSOLVE_CHROMIUM ?? '/usr/bin/chromium';

/** The browser can reach no host but this one. */
const ONLY_LOCAL = '--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1, EXCLUDE localhost';

/** The obstacle, if there is no browser. */
export const NO_CHROMIUM = existsSync(CHROMIUM) ? undefined : `there is no Chromium at ${CHROMIUM}`;

export async function launchChromium(args: string[]): Promise<Browser> {
  // A host without Chromium may lack this package too.
  const { chromium } = await import('playwright-core');
  return chromium.launch({ executablePath: CHROMIUM, args: [ONLY_LOCAL, ...args] });
}
