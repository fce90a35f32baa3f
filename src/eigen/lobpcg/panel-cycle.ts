/** Multigrid's cycle for a block of vectors: the same commands, on panels in place of vectors. */
import type { PanelOperations, PanelProduct } from '../../device/blocks.js';
import type { Combine, Multiply, Product } from '../../device/commands.js';
import type { HostStep } from '../../device/recording.js';
import type { Span } from '../../device/storage.js';
import { Cycle } from '../../multigrid/cycle.js';
import type { Level } from '../../multigrid/hierarchy.js';
import type { Multigrid } from '../../multigrid/index.js';
import { mapOfPanels, widthFor } from '../panels.js';
import { range } from '../small/matrix.js';
import type { BlockMap, Space } from '../space.js';

/** A cycle's coefficients are plain numbers, and its `combine` only scales. */
function onPanels(command: Product | Multiply | Combine, width: number): PanelProduct {
  if (command.kind !== 'product') {
    const [weight, from] = command.kind === 'multiply' ? [command.x, command.y] : [command.alpha as number, command.x];
    return { rows: from.length / width, alpha: 0, beta: 1, from, weight, y: command.out };
  }
  const { matrix, alpha, x, beta, y, from = y, smoothing } = command as Product & { alpha: number; beta: number };
  const product = { rows: matrix.rows, matrix, alpha, x, beta, from: beta === 0 ? undefined : from, y };
  return smoothing === undefined ? { ...product, weight: 1 } : { ...product, weight: smoothing, plus: x };
}

/** The levels were made `forPanels`. `most` is the usual size of a block. */
export function panelCycle(space: Space, { levels, smoothing }: Multigrid, most: number): BlockMap {
  const [{ workspace }, panels, width] = [space, space.panels as PanelOperations, widthFor(space, most)];
  const panel = (rows = workspace.length): Span => workspace.vector(rows * width);
  const several = (number: number, rows?: number): Span[] => range(0, number).map(() => panel(rows));
  let count = 0;

  /** Factors take vectors, so a last level that has them leaves the panels. */
  function forPanels({ factors, ...level }: Level): Level {
    if (!factors) return level;
    const [bs, xs] = [workspace.vectors(width, level.rows), workspace.vectors(width, level.rows)];
    const solves = bs.map((b, j) => workspace.record(factors.solve(b, xs[j])));
    const solve = (b: Span, x: Span): HostStep[] => {
      const run: HostStep['run'] = async (context) => {
        await panels.scatter(bs.slice(0, count), b);
        for (const one of solves.slice(0, count)) await one.run(1, context);
        await panels.gather(x, xs.slice(0, count));
      };
      return [{ kind: 'host', waits: true, run }];
    };
    return { ...level, factors: { ...factors, solve } };
  }

  const [input, output] = several(2);
  const steps = new Cycle(levels.map(forPanels), smoothing, { vector: panel, vectors: several })
    .commands(input, output)
    .map((step) => (step.kind === 'host' ? step : onPanels(step as Product | Multiply | Combine, width)));
  const cycle = mapOfPanels(space, input, output, async (vectors) => {
    count = vectors;
    for (const step of steps) {
      await ('run' in step ? step.run(space.context) : panels.multiply(step, count));
      space.context.check();
    }
  });
  return async (X) => space.masked(await cycle(X));
}
