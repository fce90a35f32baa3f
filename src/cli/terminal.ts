/** Text on its way to a terminal. */

/** Text from a file or a user, with nothing left that a terminal would obey. */
export function printable(text: string): string {
  return text.replace(/\p{Cc}/gu, (control) => `\\x${control.charCodeAt(0).toString(16).padStart(2, '0')}`);
}

/** Writes the one line that a failure gets. */
export function printError(message: string): void {
  process.stderr.write(`sparsolve: ${printable(message)}\n`);
}
