/** The files that come together, and what the page and the user say to each other about them. */
import type { Choices } from '#built/io/reading.js';

export type Role = 'A' | 'b';

/** What the user has said of a file. */
export interface Answer {
  readonly role?: Role;
  readonly options?: Choices;
  /** The variable beside the matrix that is b, or `false` for none. */
  readonly rhsName?: string | false;
}

/** A file, or the parts of one. */
export interface Item extends Answer {
  readonly parts: readonly File[];
}

/** What only the user can settle about one of the items. */
export interface Question {
  readonly item: number;
  readonly doubt: string;
  readonly choices: readonly (Answer & { readonly label: string })[];
  /** Any of these may be taken together. */
  readonly columns?: readonly { readonly label: string; readonly value: string | number }[];
}

/** hypre writes a file for each rank: NAME.00000, NAME.00001 and so on. */
export const PART = /^(.*)\.\d{5,}(?:\.gz)?$/;

export function nameOf({ parts }: Item): string {
  return parts[0].name;
}

/** One item for each file or set of parts. The largest is first, since it is likely the matrix that the other belongs to. */
export function itemsOf(files: readonly File[], role: Role | undefined): Item[] {
  const sets = new Map<string | File, File[]>();
  for (const file of files.toSorted((a, b) => a.name.localeCompare(b.name))) {
    const key = PART.exec(file.name)?.[1] ?? file;
    sets.set(key, [...(sets.get(key) ?? []), file]);
  }
  const bytesOf = (parts: readonly File[]): number => parts.reduce((sum, { size }) => sum + size, 0);
  // Where A and b come together, the zone does not tell which is which.
  return [...sets.values()]
    .sort((a, b) => bytesOf(b) - bytesOf(a))
    .map((parts) => ({ parts, role: sets.size === 1 ? role : undefined }));
}
