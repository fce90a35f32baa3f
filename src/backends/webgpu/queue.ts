/** The order of work on a device: dispatches gather in one compute pass, which is submitted as late as is harmless. */
import { bytesIn } from '../../matrix/bytes.js';
import { SparsolveError } from '../../matrix/errors.js';
import type { Context } from './context.js';
import { TUNING } from './tuning.js';

/** `GPUBufferUsage`, which Node has no global for. `MAP_READ` is also `GPUMapMode.READ`. */
export const Usage = { MAP_READ: 1, COPY_SRC: 4, COPY_DST: 8, VERTEX: 32, UNIFORM: 64, STORAGE: 128 } as const;

/** Reads up to this size, which is that of a solver's scalars and more, reuse their staging buffers. */
const STAGING_BYTES = 2 ** 15;
const KEPT_STAGINGS = 4;

/** A kernel that is ready to run. */
export interface Dispatch {
  readonly pipeline: GPUComputePipeline;
  readonly bindings: GPUBindGroup;
  readonly groups: number;
}

export class Queue {
  readonly context: Context;
  readonly #device: GPUDevice;
  readonly #stagings: GPUBuffer[] = [];
  /** Buffers to destroy once the work that is being gathered has been submitted. */
  readonly #discarded: GPUBuffer[] = [];
  #encoder: GPUCommandEncoder | undefined;
  #pass: GPUComputePassEncoder | undefined;
  #gathered = 0;
  #submissionLength = TUNING.firstSubmission;
  /** Settles when WebGPU has validated every call so far. */
  #validations: Promise<unknown> = Promise.resolve();
  /** Counts the error scopes, and so orders all calls. */
  #moment = 0;
  /** When the work that is being gathered began. */
  #gatheredSince = 0;
  /** The last allocation that failed. It explains why calls up to `until` are refused, which did not know of it. */
  #shortage: { readonly error: SparsolveError; readonly until: number } | undefined;
  /** The last submission, until a wait for it. If a shortage cost it, this says so once WebGPU has validated it. */
  #submission: { loss?: SparsolveError } = {};
  readonly #onDrop: (since: number, error: SparsolveError) => void;
  /** Work was refused for another reason, so no later result can be trusted. */
  #fault: SparsolveError | undefined;
  #isDisposed = false;

  /** `onDrop` hears that, for want of memory, what work wrote from a moment on cannot be trusted. */
  constructor(context: Context, onDrop: (since: number, error: SparsolveError) => void) {
    this.#onDrop = onDrop;
    this.context = context;
    this.#device = context.device;
  }

  get moment(): number {
    return this.#moment;
  }

  get isLost(): boolean {
    return Boolean(this.context.loss ?? this.#fault);
  }

  /** Throws if the device can do no more work. */
  check(): void {
    if (this.#isDisposed) throw new SparsolveError('disposed', 'the device has been disposed');
    const error = this.context.loss ?? this.#fault;
    if (error) throw error;
  }

  /** Makes calls whose errors, which WebGPU reports later, are to reach the next wait and not the application. */
  watch<T>(calls: () => T, onShortage?: (error: SparsolveError) => void): T {
    const moment = this.#moment;
    return this.#scoped('validation', calls, ({ message }) => {
      if (!this.#shortage || moment >= this.#shortage.until) {
        this.#fault ??= new SparsolveError('device-lost', `WebGPU refused work: ${message}`);
      } else onShortage?.(this.#shortage.error);
    });
  }

  /** `onFailure` is called, some time later, if there was no room. */
  createBuffer(size: number, usage: number, onFailure?: (error: SparsolveError) => void): GPUBuffer {
    this.check();
    const create = (): GPUBuffer => this.#device.createBuffer({ size, usage });
    return this.#scoped('out-of-memory', create, (cause) => {
      const error = new SparsolveError('out-of-memory', `WebGPU has no room for ${size} more bytes`, { cause });
      this.flush();
      this.#shortage = { error, until: this.#moment };
      onFailure?.(error);
    });
  }

  #scoped<T>(filter: GPUErrorFilter, calls: () => T, onError: (error: GPUError) => void): T {
    this.#moment++;
    this.#device.pushErrorScope(filter);
    try {
      return calls();
    } finally {
      // Only a lost device rejects, and the context reports that.
      const validation = this.#device.popErrorScope().catch(() => null);
      this.#validations = this.#validations.then(() => validation).then((error) => error && onError(error));
    }
  }

  #encoding(): GPUCommandEncoder {
    if (this.#encoder) return this.#encoder;
    queueMicrotask(() => this.flush());
    this.#gatheredSince = this.#moment;
    this.#encoder = this.#device.createCommandEncoder();
    return this.#encoder;
  }

  dispatch({ pipeline, bindings, groups }: Dispatch): void {
    this.#pass ??= this.#encoding().beginComputePass();
    this.#pass.setPipeline(pipeline);
    this.#pass.setBindGroup(0, bindings);
    this.#pass.dispatchWorkgroups(groups);
    if (++this.#gathered < this.#submissionLength) return;
    // The GPU starts on a short submission while a longer one is encoded.
    this.#submissionLength = Math.min(2 * this.#submissionLength, TUNING.longestSubmission);
    this.flush();
  }

  #endPass(): void {
    this.#pass?.end();
    this.#pass = undefined;
  }

  /** Submits what has been gathered. */
  flush(): void {
    const encoder = this.#encoder;
    if (!encoder) return;
    this.#endPass();
    this.#encoder = undefined;
    this.#gathered = 0;
    const [since, submission] = [this.#gatheredSince, {} as { loss?: SparsolveError }];
    this.#submission = submission;
    this.watch(
      () => this.#device.queue.submit([encoder.finish()]),
      (error) => {
        submission.loss = error;
        this.#onDrop(since, error);
      },
    );
    for (const buffer of this.#discarded.splice(0)) buffer.destroy();
  }

  /** Frees a buffer after the work that was enqueued so far. */
  discard(buffer: GPUBuffer): void {
    if (this.#encoder) this.#discarded.push(buffer);
    else buffer.destroy();
  }

  /** Writes ahead of the work that is being gathered, which therefore must not use the buffer. */
  initialize(buffer: GPUBuffer, offset: number, data: ArrayBufferView): void {
    // WebGPU allows shared memory here, but Dawn's binding for Node crashes on it.
    const bytes = (
      data.buffer instanceof ArrayBuffer ? bytesIn(data) : bytesIn(data).slice()
    ) as Uint8Array<ArrayBuffer>;
    if (bytes.length > 0) this.watch(() => this.#device.queue.writeBuffer(buffer, offset, bytes));
  }

  write(buffer: GPUBuffer, offset: number, data: ArrayBufferView): void {
    this.check();
    this.flush();
    this.initialize(buffer, offset, data);
  }

  async read(buffer: GPUBuffer, offset: number, into: ArrayBufferView): Promise<void> {
    const bytes = into.byteLength;
    if (bytes === 0) return this.finish();
    this.check();
    const isSmall = bytes <= STAGING_BYTES;
    const staging =
      (isSmall && this.#stagings.pop()) ||
      this.createBuffer(Math.max(bytes, STAGING_BYTES), Usage.MAP_READ | Usage.COPY_DST);
    this.#endPass();
    this.#encoding().copyBufferToBuffer(buffer, offset, staging, 0, bytes);
    this.flush();
    try {
      const map = (): Promise<void> => this.#wait(this.watch(() => staging.mapAsync(Usage.MAP_READ, 0, bytes)));
      await this.context.latency.time(map, () => staging.unmap());
      bytesIn(into).set(new Uint8Array(staging.getMappedRange(0, bytes)));
      staging.unmap();
    } catch (error) {
      staging.destroy();
      throw error;
    }
    if (isSmall && !this.#isDisposed && this.#stagings.length < KEPT_STAGINGS) this.#stagings.push(staging);
    else staging.destroy();
  }

  async finish(): Promise<void> {
    this.check();
    this.flush();
    await this.#wait(this.#device.queue.onSubmittedWorkDone());
  }

  /** Waits until WebGPU has validated the calls so far, but not for their work. Throws if the device has failed. */
  async settle(): Promise<void> {
    await this.#validations;
    this.check();
  }

  async #wait(work: Promise<unknown>): Promise<void> {
    this.#submissionLength = TUNING.firstSubmission;
    const submission = this.#submission;
    this.#submission = {};
    const cause = await work.then(
      () => undefined,
      (error: Error) => error,
    );
    await this.settle();
    if (submission.loss) throw submission.loss;
    if (cause) throw new SparsolveError('device-lost', `the WebGPU device was lost: ${cause.message}`, { cause });
  }

  dispose(): void {
    this.#isDisposed = true;
    this.flush();
    for (const staging of this.#stagings.splice(0)) staging.destroy();
  }
}
