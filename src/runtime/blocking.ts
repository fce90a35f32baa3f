/**
 * One body of code for a call and its synchronous twin. The build compiles the solvers' async functions to generators
 * (scripts/lower-async.js), and they are driven from here: as async functions or, inside `blocking`, straight through.
 * On the CPU nothing has to be waited for but code that is not yet loaded, and a user's function.
 *
 * As async functions they differ from the language's in one way. After a call's first wait, awaiting a value that is
 * already there lets no other code run. A small solve has some 150 such awaits.
 *
 * Code that a synchronous call runs may therefore await only plain values, `nextTurn`, `allOf`, an `import` that has
 * been made before, and what another such function returns or has once returned. `then` and `catch` would wait.
 */
import { SparsolveError } from '../matrix/errors.js';
import { recyclingFrom } from '../matrix/recycling.js';

type Body = (...given: unknown[]) => Generator<unknown, unknown, unknown>;

type Step = IteratorResult<unknown, unknown>;

/** A promise whose value, once it has one, can be read without a wait. */
interface Readable extends Promise<unknown> {
  outcome?: { value?: unknown };
}

/** A generator function that is made anew in each call gives its generator a new hidden class, whose `next` no cache knows. */
const GENERATOR: Generator = Object.getPrototypeOf(function* () {}).prototype;
const { next } = GENERATOR;

let isInside = false;
/** The code that runs has waited before, so its caller has gone on. It need not wait again for a value that is there. */
let isResumed = false;
const modules = new Map<string, Promise<unknown>>();

export function isBlocking(): boolean {
  return isInside;
}

export function isPromise(value: unknown): value is PromiseLike<unknown> {
  return typeof (value as PromiseLike<unknown> | undefined)?.then === 'function';
}

/** A promise that has its value already. */
export function fulfilled<T>(value: T): Promise<T> {
  const promise: Promise<T> & Readable = Promise.resolve(value);
  promise.outcome = { value };
  return promise;
}

function valueNow(awaited: unknown): unknown {
  if (!isPromise(awaited)) return awaited;
  const { outcome } = awaited as Readable;
  if (outcome && 'value' in outcome) return outcome.value;
  awaited.then(undefined, () => {});
  const cause = 'a function of yours has returned a promise, or this matrix needs code that is not yet loaded';
  throw new SparsolveError('not-implemented', `a synchronous call cannot wait, but ${cause}; use solve or update`);
}

function runThrough(steps: ReturnType<Body>): unknown {
  for (let step = next.call(steps); ; ) {
    if (step.done) return valueNow(step.value);
    let value: unknown;
    try {
      value = valueNow(step.value);
    } catch (error) {
      step = steps.throw(error);
      continue;
    }
    step = next.call(steps, value);
  }
}

/** Whether what is awaited has its value already. */
function isReady(awaited: unknown): boolean {
  const outcome = (awaited as Readable | undefined)?.outcome;
  return outcome && awaited instanceof Promise ? 'value' in outcome : !isPromise(awaited);
}

/** Goes on from a step for as long as there is nothing to wait for. */
function skipReady(steps: ReturnType<Body>, first: Step): Step {
  let step = first;
  while (!step.done && isReady(step.value)) step = next.call(steps, valueNow(step.value));
  return step;
}

/** Gives the generator what it has waited for. */
function resume(steps: ReturnType<Body>, hasFailed: boolean, value: unknown): Step {
  isResumed = true;
  try {
    return skipReady(steps, hasFailed ? steps.throw(value) : next.call(steps, value));
  } finally {
    isResumed = false;
  }
}

async function runWaiting(steps: ReturnType<Body>, first: Step, outcome: { value?: unknown }): Promise<unknown> {
  let step = first;
  while (!step.done) {
    let value: unknown;
    let hasFailed = false;
    try {
      value = await step.value;
    } catch (error) {
      [value, hasFailed] = [error, true];
    }
    step = resume(steps, hasFailed, value);
  }
  outcome.value = isPromise(step.value) ? await step.value : step.value;
  return outcome.value;
}

/** For the build: calls what was an async function. Inside `blocking`, it throws where that would reject. */
export function drive(body: Body, self: unknown, given: unknown[]): Promise<unknown> {
  if (isInside) return fulfilled(runThrough(body.apply(self, given)));
  try {
    const steps = body.apply(self, given);
    const step = isResumed ? skipReady(steps, next.call(steps)) : next.call(steps);
    if (step.done && isReady(step.value)) return fulfilled(valueNow(step.value));
    const outcome = {};
    const promise: Readable = runWaiting(steps, step, outcome);
    promise.outcome = outcome;
    return promise;
  } catch (error) {
    return Promise.reject(error);
  }
}

/** For the build: the async function of a generator. */
export function resumable(body: Body): (...given: unknown[]) => Promise<unknown> {
  body.prototype = GENERATOR;
  return function (this: unknown, ...given) {
    return drive(body, this, given);
  };
}

/** For the build: an `import` that does not wait again once it has succeeded. */
export function importOnce(name: string, load: () => Promise<unknown>): Promise<unknown> {
  const keep = (module: unknown): unknown => {
    modules.set(name, fulfilled(module));
    return module;
  };
  return modules.get(name) ?? load().then(keep);
}

/** `Promise.all`, for code that a synchronous call may run. */
export function allOf<T extends readonly unknown[] | []>(all: T): Promise<{ -readonly [K in keyof T]: Awaited<T[K]> }>;
export function allOf(all: readonly unknown[]): Promise<unknown[]> {
  return isInside || all.every(isReady) ? fulfilled(all.map(valueNow)) : Promise.all(all);
}

function withMode<T>(isBlocked: boolean, work: () => T): T {
  const before = isInside;
  isInside = isBlocked;
  try {
    return work();
  } finally {
    isInside = before;
  }
}

/** Runs async work to its end before it returns. */
export function blocking<T>(work: () => Promise<T>): T {
  return withMode(true, () => valueNow(work()) as T);
}

/** Calls a user's function, for which the library is as it always is. */
export function outsideBlocking<T>(call: () => T): T {
  const before = isResumed;
  isResumed = false;
  try {
    return isInside ? withMode(false, () => recyclingFrom(undefined, call)) : call();
  } finally {
    isResumed = before;
  }
}
