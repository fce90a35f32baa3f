/** The peak of this process's memory. Run as a program, it prints that of an idle one. */
import { readFileSync, writeFileSync } from 'node:fs';
import { fileURLToPath } from 'node:url';

/** Not `maxRSS`, which starts at the size of the parent process. */
export function peakBytes(): number {
  return 1024 * Number(/^VmHWM:\s*(\d+) kB/m.exec(readFileSync('/proc/self/status', 'utf8'))?.[1]);
}

/** Lowers the peak to what the process holds now, and returns that. See clear_refs in proc(5). */
export function resetPeak(): number {
  writeFileSync('/proc/self/clear_refs', '5');
  return peakBytes();
}

if (fileURLToPath(import.meta.url) === process.argv[1]) console.log(JSON.stringify({ bytes: peakBytes() }));
