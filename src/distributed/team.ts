/**
 * Keeps the ranks in step. All communication starts with a vote, which is always the same small reduction. So a rank
 * that has failed, or is leaving, need not know how far the others have got: its vote meets their next one.
 */
import { type ErrorCode, SparsolveError } from '../matrix/errors.js';
import { doubles, type Message, type Wire } from './wire.js';

/** A rank that exits with a failure gives the others this long to do the same, and then ends the job. */
const GRACE_MS = 5000;

/** A vote finds the largest of each. The least of something is the largest of its negative. */
enum Ballot {
  Failed,
  /** One more than the rank. */
  Leaving,
  Staying,
  Topic,
  MinusTopic,
  MinusProposal,
  Length,
}

interface Failure {
  readonly name: string;
  readonly message: string;
  readonly code?: ErrorCode;
}

function failureOf(error: unknown): Failure {
  if (!(error instanceof Error)) return { name: 'Error', message: String(error) };
  return { name: error.name, message: error.message, code: error instanceof SparsolveError ? error.code : undefined };
}

function hashOf(topic: string): number {
  let hash = 0;
  for (let k = 0; k < topic.length; k++) hash = Math.imul(hash ^ topic.charCodeAt(k), 0x01000193);
  return hash;
}

/** Also sees to the end of the process: MPI is finalized, or the job aborted. */
export class Team {
  readonly wire: Wire;
  readonly #ballot = doubles(Ballot.Length);
  readonly #tally = doubles(Ballot.Length);
  /** The error of the last vote, which all ranks are throwing. */
  #shared: { readonly error: unknown } | undefined;
  #isBusy = false;
  #calls = 0;

  constructor(wire: Wire) {
    this.wire = wire;
    let uncaught: unknown;
    process.on('uncaughtExceptionMonitor', (error) => {
      uncaught = error;
    });
    process.on('exit', (code) => {
      if (uncaught !== undefined && code !== 0) this.abort(uncaught, code);
      else if (this.#isBusy) this.abort('it has exited in the middle of a call', code);
      else this.#leave(code);
    });
  }

  /** The number of the call that is under way. It is the same on all ranks, so it names what that call makes. */
  get callNumber(): number {
    return this.#calls;
  }

  /** As `call`, with inputs that are read before anything is waited for. If that fails, the call fails on all ranks. */
  callWith<I, T>(name: string, read: () => I, work: (inputs: I) => Promise<T>): Promise<T> {
    const reading = new Promise<I>((resolve) => resolve(read()));
    reading.catch(() => {});
    return this.call(name, async () => work(await reading));
  }

  /** Runs a call of the public interface, which all ranks make. */
  async call<T>(name: string, work: () => Promise<T>): Promise<T> {
    if (this.#isBusy) {
      throw new SparsolveError('invalid-value', `${name} was called before the last call to all ranks had ended`);
    }
    this.#isBusy = true;
    try {
      await this.vote(name);
      this.#calls++;
      return await this.together(work);
    } finally {
      this.#isBusy = false;
    }
  }

  /** If the work fails on any rank, it fails on all. */
  async together<T>(work: () => Promise<T>): Promise<T> {
    let result: T;
    try {
      result = await work();
    } catch (error) {
      if (this.#shared && this.#shared.error === error) throw error;
      throw await this.#fail(error);
    }
    await this.vote('the end of a call');
    return result;
  }

  /** Waits for all ranks, and returns the least of their proposals. Throws unless all are well, and have this topic. */
  async vote(topic: string, proposal = 0): Promise<number> {
    const hash = hashOf(topic);
    this.#cast([0, 0, 1, hash, -hash, -proposal]);
    await this.wire.finish();
    const tally = this.#tally;
    if (tally[Ballot.Leaving] > 0) {
      const message = `rank ${tally[Ballot.Leaving] - 1} has exited, but all ranks must make the same calls`;
      throw this.#share(new SparsolveError('unavailable', message));
    }
    if (tally[Ballot.Failed] > 0) throw this.#share(await this.#firstFailure(undefined));
    if (tally[Ballot.Topic] === -tally[Ballot.MinusTopic]) return 0 - tally[Ballot.MinusProposal];
    throw this.#share(new SparsolveError('invalid-value', 'the ranks have made different calls, or in another order'));
  }

  /** The value of each rank, as JSON carries it. */
  async gather<T>(value: T): Promise<T[]> {
    const text = JSON.stringify([value]);
    await this.vote('gather');
    return this.#gatherJson<T>(text);
  }

  /** Throws unless all ranks have the same settings. */
  async checkSame(settings: Record<string, unknown>): Promise<void> {
    const all = await this.gather(settings);
    for (const key of Object.keys(settings)) {
      const texts = all.map((one) => JSON.stringify(one[key]) ?? 'not given');
      const other = texts.findIndex((text) => text !== texts[0]);
      if (other < 0) continue;
      const cause = `it is ${texts[0]} on rank 0 and ${texts[other]} on rank ${other}`;
      throw new SparsolveError('invalid-value', `${key} must be the same on all ranks, but ${cause}`);
    }
  }

  /** Throws unless all ranks have passed their parts of the same matrix or solver. */
  async checkSameObject(what: string, identity: number): Promise<void> {
    const all = await this.gather(identity);
    const other = all.findIndex((one) => one !== all[0]);
    if (other >= 0)
      throw new SparsolveError(
        'invalid-value',
        `all ranks must use the same ${what}, but rank ${other} has another than rank 0`,
      );
  }

  /** Gives each rank its number from the list, and returns what each has given this one. */
  async allToAll(numbers: readonly number[]): Promise<number[]> {
    const [from, to] = [doubles(numbers.length), doubles(numbers.length)];
    from.set(numbers);
    await this.vote('allToAll');
    this.wire.spread('MPI_Ialltoall', from, to);
    await this.wire.finish();
    return [...to];
  }

  async exchange(sends: readonly Message[], receives: readonly Message[]): Promise<void> {
    await this.vote('exchange');
    this.wire.exchange(sends, receives);
    await this.wire.finish();
  }

  /** Ends the job, for a failure at a moment when the other ranks cannot be told. */
  abort(cause: unknown, code = 1): void {
    console.error(`sparsolve: rank ${this.wire.rank} ends the job:`, cause);
    this.wire.abort(code || 1);
  }

  #cast(ballot: readonly number[]): void {
    this.#shared = undefined;
    this.#ballot.set(ballot);
    this.wire.reduce('MAX', this.#ballot, this.#tally);
  }

  #share(error: unknown): unknown {
    this.#shared = { error };
    return error;
  }

  async #fail(error: unknown): Promise<unknown> {
    this.#cast([1, 0, 1, 0, 0, 0]);
    await this.wire.finish();
    return this.#share(this.#tally[Ballot.Leaving] > 0 ? error : await this.#firstFailure({ error }));
  }

  /** The error of the lowest rank that has one. It names that rank, unless all have found the same. */
  async #firstFailure(own: { readonly error: unknown } | undefined): Promise<unknown> {
    const failures = await this.#gatherJson<Failure | null>(JSON.stringify([own && failureOf(own.error)]));
    const rank = failures.findIndex((failure) => failure !== null);
    const { name, message, code } = failures[rank] as Failure;
    if (own && failures.every((failure) => failure?.message === message)) return own.error;
    if (code) return new SparsolveError(code, `rank ${rank}: ${message}`, { cause: own?.error });
    // What a user's function has thrown, or a signal's reason, stays itself where it arose.
    return own ? own.error : Object.assign(new Error(`rank ${rank}: ${message}`), { name });
  }

  /** Each text is a list of one value. */
  async #gatherJson<T>(text: string): Promise<T[]> {
    const { wire } = this;
    const [length, longest] = [doubles(1).fill(Buffer.byteLength(text)), doubles(1)];
    wire.reduce('MAX', length, longest);
    await wire.finish();
    const [bytes] = longest;
    const [from, to] = [bytes, bytes * wire.size].map((total) => Buffer.from(new ArrayBuffer(total)).fill(' '));
    from.write(text);
    wire.spread('MPI_Iallgather', from, to);
    await wire.finish();
    return Array.from({ length: wire.size }, (_, k) => JSON.parse(to.toString('utf8', k * bytes, (k + 1) * bytes))[0]);
  }

  /** Answers every vote with its leaving, until all ranks are leaving. */
  #leave(code: number): void {
    const deadline = performance.now() + (code === 0 ? Infinity : GRACE_MS);
    do {
      this.#cast([0, this.wire.rank + 1, 0, 0, 0, 0]);
      while (!this.wire.finishWithin(1)) {
        if (performance.now() > deadline) this.abort(`it has exited with code ${code}`, code);
        Atomics.wait(new Int32Array(new SharedArrayBuffer(4)), 0, 0, 10);
      }
    } while (this.#tally[Ballot.Staying] > 0);
    this.wire.finalize();
  }
}
