/** The worker that holds A and b, and does all the work on them. */
import { type Job, serve } from './common/serve.js';
import { findCpu, findGpu } from './hardware/find.js';
import type { Item, Question } from './matrix/items.js';
import { type Region, regionPicture } from './matrix/region.js';
import { type Holdings, Store } from './matrix/store.js';
import { encode } from './solution/encode.js';
import { catalogue } from './solve/catalogue.js';
import { type Ending, type Pair, plannedPair, type Refusal, type Step, solveSystem, type Task } from './solve/job.js';

const store = new Store();

const service = {
  cpu: findCpu,
  gpu: findGpu,
  catalogue,
  generate: (name: string): Holdings => store.generate(name),
  read: (items: readonly Item[], job: Job<number>): Promise<Holdings | Question> => store.read(items, job),
  restore: (): Holdings => store.restore(),
  forgetRhs: (): Holdings => store.forgetRhs(),
  picture: (region: Region): Blob => regionPicture(store.A, region),
  plan: async ({ rhs, settings }: Task): Promise<Pair> => plannedPair(await store.system(rhs), settings),
  solve: async ({ rhs, settings }: Task, job: Job<Step>): Promise<Ending | Refusal> =>
    solveSystem(await store.system(rhs), settings, job),
  encode,
};

/** What the page may call. */
export type MatrixService = typeof service;

serve(service);
