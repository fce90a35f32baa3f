/** Chooses the file to read from an archive. */

import { listed, naming, orFault, parseError } from '../errors.js';
import type { Contents, Reading, Rhs } from '../reading.js';
import type { Chunks } from '../stream/byte-reader.js';

/** A file in an archive. */
export interface Member {
  readonly path: string;
  readonly chunks: Chunks;
}

const DATA_FILE = /^(.+?)\.(?:mtx|mm|rb|hb|[rcpi][suhzr][ae]|np[yz])(?:\.gz)?$/i;

/**
 * The SuiteSparse collection ships NAME/NAME.mtx, with a right-hand side in NAME/NAME_b.mtx and other companions
 * named in the same way. A companion is never taken for the matrix, and macOS's ._ files are no data at all.
 */
function roleOf(path: string, want: Reading['want']): 'wanted' | 'possible' | 'none' {
  const [file, folder] = path.split('/').reverse();
  const stem = DATA_FILE.exec(file)?.[1];
  if (stem === undefined || stem.startsWith('.')) return 'none';
  if (want === 'vector' && stem.endsWith('_b') && stem !== folder) return 'wanted';
  if (stem === folder) return want === 'matrix' ? 'wanted' : 'possible';
  return stem.startsWith(`${folder}_`) ? 'none' : 'possible';
}

/** The one path that is meant. Without NAME/NAME.mtx, that is the only data file, less its companions. */
function choose(paths: readonly string[], want: Reading['want']): string {
  const having = (role: string): string[] => paths.filter((path) => roleOf(path, want) === role);
  const [wanted, possible] = [having('wanted'), having('possible')];
  const isCompanion = (path: string): boolean =>
    possible.slice(0, 100).some((other) => path.startsWith(`${DATA_FILE.exec(other)?.[1]}_b.`));
  const choices = wanted.length > 0 ? wanted : possible.filter((path) => !isCompanion(path));
  if (choices.length === 1) return choices[0];
  if (choices.length > 1)
    throw parseError(`the archive holds several files (${listed(choices)}); unpack the one you need`);
  const sought = want === 'matrix' ? 'matrix such as NAME/NAME.mtx' : 'right-hand side such as NAME/NAME_b.mtx';
  throw parseError(`the archive holds no ${sought}; it has ${listed(paths) || 'no files'}`);
}

/** How many files are read in case they turn out to be the one: a matrix and its right-hand side. */
const MOST_GUESSES = 2;

/** Members pass by once, so a likely one is read before it is known whether a better one follows. */
export async function readArchive(
  members: AsyncIterable<Member> | Iterable<Member>,
  want: Reading['want'],
  read: (member: Member, want: Reading['want']) => Promise<Contents>,
): Promise<Contents> {
  const paths: string[] = [];
  const outcomes = new Map<string, Promise<Contents>>();
  let rhs: { readonly path: string; readonly outcome: Rhs } | undefined;
  let found = false;
  for await (const member of members) {
    const role = roleOf(member.path, want);
    paths.push(member.path);
    if (!rhs && role === 'none' && roleOf(member.path, 'vector') === 'wanted') {
      const { path } = member;
      const columns = (): Promise<Contents> => naming(path, () => read(member, 'vector'));
      rhs = { path, outcome: await orFault(async () => ({ name: path, columns: await columns() })) };
    }
    if (found || role === 'none' || (role === 'possible' && outcomes.size >= MOST_GUESSES)) continue;
    found = role === 'wanted';
    if (found) outcomes.clear();
    const outcome = naming(member.path, () => read(member, want));
    outcomes.set(member.path, outcome);
    await (found ? outcome : outcome.catch(() => {}));
  }
  const path = choose(paths, want);
  const chosen = outcomes.get(path);
  if (!chosen) throw parseError(`the archive holds several files (${listed(paths)}); unpack the one you need`);
  const companion = `${DATA_FILE.exec(path)?.[1]}_b.`;
  if (want === 'vector') return chosen;
  if (rhs?.path.startsWith(companion)) return { ...(await chosen), rhs: rhs.outcome };
  // Outside a folder of its name, a companion was read as a guess at the matrix.
  const [name, guess] = [...outcomes].find(([other]) => other.startsWith(companion)) ?? [];
  return name && guess
    ? { ...(await chosen), rhs: await orFault(async () => ({ name, columns: await guess })) }
    : chosen;
}
