/// <reference lib="esnext.disposable" preserve="true" />
/** Lifetimes: every public object belongs to one open device, and refuses to be used once either is disposed. */

import { unlessAborted } from '../matrix/abort.js';
import { required, show } from '../matrix/arguments.js';
import { SparsolveError } from '../matrix/errors.js';
import { forgotten } from '../runtime/collector.js';
import type { Backend } from './contract.js';
import type { BackendTraits } from './traits.js';

/** @internal A back end, for as long as its device is open. */
export class Connection {
  readonly traits: BackendTraits;
  #backend: Backend | undefined;
  readonly #closing = new AbortController();

  constructor(backend: Backend) {
    this.traits = backend.traits;
    this.#backend = backend;
    forgotten.register(this, backend.dispose.bind(backend), this);
  }

  get isOpen(): boolean {
    return this.#backend !== undefined;
  }

  /** Aborts when the device is closed. */
  get closed(): AbortSignal {
    return this.#closing.signal;
  }

  get backend(): Backend {
    if (!this.#backend) throw new SparsolveError('disposed', 'the device has been disposed');
    return this.#backend;
  }

  close(): void {
    const backend = this.#backend;
    this.#backend = undefined;
    forgotten.unregister(this);
    backend?.dispose();
    this.#closing.abort(new SparsolveError('disposed', 'the device has been disposed'));
  }
}

/** A device that is closed has freed everything. */
function whileOpen(connection: Connection, free: (backend: Backend) => void): () => void {
  return () => {
    if (connection.isOpen) free(connection.backend);
  };
}

/** Something that holds device memory. */
export abstract class Resource implements Disposable {
  /** @internal */
  readonly connection: Connection;
  #free: (() => void) | undefined;
  #isDisposed = false;
  #pins = 0;
  #ending: { readonly controller: AbortController; readonly name: string } | undefined;

  /** @internal What is freed `inParts` may have them on other devices too, and each is reclaimed by itself. */
  constructor(connection: Connection, free: ((backend: Backend) => void) | { inParts(): void }) {
    this.connection = connection;
    this.#free = 'inParts' in free ? free.inParts : whileOpen(connection, free);
    if (!('inParts' in free)) forgotten.register(this, this.#free, this);
  }

  /** @internal The back end, after checking that this object, known to the caller as `name`, may be used. */
  use(name: string): Backend {
    if (this.#isDisposed) throw new SparsolveError('disposed', `${name} has been disposed`);
    return this.connection.backend;
  }

  /** @internal Whether it or its device is. */
  get isDisposed(): boolean {
    return this.#isDisposed || !this.connection.isOpen;
  }

  /** @internal Settles as `pending` does, or rejects as soon as this object, known as `name`, or its device is disposed. */
  async unlessDisposed<T>(name: string, pending: Promise<T>): Promise<T> {
    this.#ending ??= { controller: new AbortController(), name };
    const waiting = unlessAborted(unlessAborted(pending, this.connection.closed), this.#ending.controller.signal);
    if (this.#isDisposed) this.#end();
    return waiting;
  }

  #end(): void {
    this.#ending?.controller.abort(new SparsolveError('disposed', `${this.#ending.name} has been disposed`));
  }

  /** @internal Keeps the memory, even after `dispose`, for work that enqueues kernels on it between its checks. */
  pin(): Disposable {
    this.#pins++;
    return {
      [Symbol.dispose]: (): void => {
        this.#pins--;
        this.#freeIfDue();
      },
    };
  }

  /** Returns the memory to the device's pool. Work that is already enqueued is not affected. */
  dispose(): void {
    this.#isDisposed = true;
    this.#end();
    this.#freeIfDue();
  }

  #freeIfDue(): void {
    if (!this.#isDisposed || this.#pins > 0) return;
    const free = this.#free;
    this.#free = undefined;
    forgotten.unregister(this);
    free?.();
  }

  [Symbol.dispose](): void {
    this.dispose();
  }
}

/** @internal Checks that an argument is a live object of the given class, described as `what`, on the given device. */
export function owned<R extends Resource>(
  name: string,
  value: unknown,
  connection: Connection,
  type: abstract new (...parameters: never[]) => R,
  what: string,
): R {
  if (!(required(name, value) instanceof type)) {
    throw new SparsolveError('invalid-value', `${name} must be ${what}, not ${show(value)}`);
  }
  const resource = value as R;
  resource.use(name);
  if (resource.connection !== connection) {
    throw new SparsolveError('invalid-value', `${name} belongs to another device`);
  }
  return resource;
}
