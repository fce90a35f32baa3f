/** Runs a command line, and turns a failure into one line and an exit code. */
import { CommanderError } from 'commander';
import { SparsolveError } from '../matrix/errors.js';
import { createProgram } from './program.js';
import { progress } from './progress.js';
import { printError } from './terminal.js';

const BAD_INPUT = 2;
/** A fault of the program itself: EX_SOFTWARE of sysexits.h. */
const INTERNAL_ERROR = 70;

/** Where the library names its option, the command names its flag. */
const LIMIT = /(?<= )maxBytes(?=,? )/;

/** Under MPI all ranks have the same error, and one reports it. */
function say(message: string): void {
  if (!progress.isMuted) printError(message);
}

function exitCodeOf(error: unknown): number {
  if (error instanceof CommanderError) return error.exitCode === 0 ? 0 : BAD_INPUT;
  if (error instanceof SparsolveError) {
    say(error.code === 'too-large' ? error.message.replace(LIMIT, '--max-bytes') : error.message);
  } else if (
    error instanceof Error &&
    error.name === 'RangeError' &&
    /allocation failed|typed array length/i.test(error.message)
  ) {
    say(`out of memory: ${error.message}`);
  } else {
    console.error(error);
    return INTERNAL_ERROR;
  }
  return BAD_INPUT;
}

/** Sets the exit code, and lets the process end by itself. */
export async function runCommand(): Promise<void> {
  try {
    await createProgram().parseAsync();
  } catch (error) {
    progress.clear();
    process.exitCode = exitCodeOf(error);
  }
}
