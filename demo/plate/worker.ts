/** The worker that holds the two plates, and advances them a frame at a time. It also finds the modes. */
import { openDevice } from 'sparsolve';
import { clamp } from '../common/numbers.js';
import { serve } from '../common/serve.js';
import { modesOf } from '../modes/plate.js';
import { Lane, type Tally } from './lane.js';
import { plateImage } from './picture.js';
import { multigrid, relaxation } from './racers.js';
import { paint, SIDE, type Stroke } from './strokes.js';

/** `restart` keeps the sources and takes the temperatures back to zero. `clear` removes both. */
export type Change = Stroke | 'restart' | 'clear';

/** What one plate shows. */
export interface Frame extends Tally {
  readonly image: ImageData;
}

/** Two iterations a frame keep up with a moving brush. */
const ITERATIONS = 2;

const sources = new Float64Array(SIDE * SIDE);

/** Set up when the plates first come into view. */
let lanes: Record<'slow' | 'fast', Lane> | undefined;

/** Relaxation's sweeps in a frame are adjusted to take as long as multigrid's last full turn. */
let [sweeps, turnMs] = [16, 5];

async function setUp(): Promise<Record<'slow' | 'fast', Lane>> {
  const device = await openDevice('cpu', { threads: 1 });
  return { slow: new Lane(relaxation(device)), fast: new Lane(await multigrid(device)) };
}

/** The page waits for each frame before it asks for the next. */
async function advance(changes: readonly Change[]): Promise<Record<'relaxation' | 'multigrid', Frame>> {
  lanes ??= await setUp();
  const { slow, fast } = lanes;
  const hasChanged = changes.map((change) => {
    if (typeof change === 'object') return paint(sources, change);
    if (change === 'clear') sources.fill(0);
    for (const lane of [slow, fast]) lane.temperatures.fill(0);
    return true;
  });
  if (hasChanged.includes(true)) for (const lane of [slow, fast]) lane.restart(sources.some((heat) => heat !== 0));
  if (!fast.isSettled) {
    const ms = await fast.advance(sources, ITERATIONS);
    if (!fast.isSettled) turnMs = ms;
  }
  if (!slow.isSettled) {
    const ms = await slow.advance(sources, sweeps);
    sweeps = Math.ceil(sweeps * clamp(turnMs / Math.max(ms, 0.1), 0.5, 2));
  }
  const frameOf = (lane: Lane): Frame => ({ ...lane.tally, image: plateImage(lane.temperatures, sources) });
  return { relaxation: frameOf(slow), multigrid: frameOf(fast) };
}

const service = { advance, modes: modesOf };

/** What the page may call. */
export type PlateService = typeof service;

serve(service);
