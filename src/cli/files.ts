/** Which file a word of the command line names, and which of the flags for reading are meant for it. */
import { existsSync } from 'node:fs';
import type { Choices, Hints } from '../io/reading.js';

/** The flags that tell how to read a file, and the inputs that they may be meant for. */
export interface FileOptions extends Omit<Choices, 'columns'> {
  readonly column?: Choices['columns'];
  /** The command's argument. */
  readonly matrix?: string;
  readonly rhs?: string;
  readonly x?: string;
  readonly y?: string;
}

const HAS_VARIABLES = /\.(?:mat|m|petsc|bin)(?:\.gz)?$/i;
const NO_TABLE = /\.(?:mat|m|petsc|bin|mtx|mm|rb|np[yz]|tar|tgz|zip|\d{5})(?:\.gz)?$/i;
const TABLE = /\.(?:txt|csv|tsv|dat)(?:\.gz)?$/i;

/** Whether a word stands for a vector that is generated, and not read. */
export function isGenerated(argument: string): boolean {
  return argument === 'ones' || argument === 'random';
}

/** Headings, or places from 0, with commas between them. */
export function columnList(text: string): (string | number)[] {
  return text.split(',').map((column) => (/^\d+$/.test(column) ? Number(column) : column));
}

/** FILE:PART picks a variable or columns. A file of the whole name comes first. */
export function split(argument: string): { readonly path: string; readonly part?: string } {
  const [, path, part] = /^(.*\.[^:]*):(.+)$/.exec(argument) ?? [];
  return path && !existsSync(argument) && existsSync(path) ? { path, part } : { path: argument };
}

/**
 * `--as` is for the matrix, and `--name` for the first input with variables. `--header` and `--column` are for the first
 * vector that may be a table, or else for the matrix; any other table takes them only if it is refused without.
 */
export function choicesFor(argument: string, options: FileOptions): Choices & Pick<Hints, 'fallback'> {
  const { path, part } = split(argument);
  const vectors = [options.rhs, options.x, options.y].filter(
    (word) => word !== undefined && !isGenerated(word),
  ) as string[];
  const inputs = options.matrix === undefined ? vectors : [options.matrix, ...vectors];
  const owns = (owner: string | undefined): boolean => argument === (owner ?? inputs[0]);
  const flags = { header: options.header, columns: options.column };
  const own = part === undefined ? {} : TABLE.test(path) ? { columns: columnList(part) } : { name: part };
  return {
    as: owns(options.matrix) ? options.as : undefined,
    name: owns(inputs.find((word) => HAS_VARIABLES.test(word))) ? options.name : undefined,
    ...(owns(vectors.find((word) => !NO_TABLE.test(split(word).path))) ? flags : { fallback: flags }),
    ...own,
  };
}
