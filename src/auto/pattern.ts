/** Finds those facts about the pattern that the plan can use. */
import { isShortage } from '../matrix/errors.js';
import { sampleOf } from '../matrix/rows.js';
import type { CsrMatrix } from '../matrix/types.js';
import type { WorkContext } from '../runtime/context.js';
import { inTurns } from '../runtime/event-loop.js';
import { gather } from '../system/communicator.js';
import type { Problem } from '../system/problem.js';
import { needsPrediction, planAttempts } from './plan.js';
import type { Finding, Situation } from './situation.js';

/** The nodes that are looked at, and the share of them whose rows must agree. Boundary conditions spoil some. */
const SAMPLE = { nodes: 200, share: 0.7 };

/** Whether all rows of a node reach the same nodes, and more than their own. */
function isNode({ rowPtr, colIdx }: CsrMatrix, node: number, size: number): boolean {
  const reach = (i: number): number[] => {
    const nodes: number[] = [];
    for (let k = rowPtr[i], end = Math.min(rowPtr[i + 1], k + 300); k < end; k++) {
      const other = Math.floor(colIdx[k] / size);
      if (other !== nodes.at(-1)) nodes.push(other);
    }
    return nodes;
  };
  const first = reach(node * size);
  for (let c = 1; c < size; c++) {
    const nodes = reach(node * size + c);
    if (nodes.length !== first.length || nodes.some((other, k) => other !== first[k])) return false;
  }
  return first.length > 1;
}

const NODE_SIZES = [3, 2];

/** For each of those, the rows of A that lie in such nodes, less the share that must; or null if a node would be cut. */
function evidenceOfNodes(A: CsrMatrix): (number | null)[] {
  return NODE_SIZES.map((size) => {
    const nodes = A.rows / size;
    if (!Number.isInteger(nodes)) return null;
    const sample = sampleOf(nodes, SAMPLE.nodes);
    return A.rows && A.rows * (sample.filter((node) => isNode(A, node, size)).length / sample.length - SAMPLE.share);
  });
}

/** From the evidence of each process's block. */
function nodeSizeFrom(parts: readonly (number | null)[][]): number {
  const fits = (k: number): boolean => parts.reduce((sum, part) => sum + (part[k] ?? -Infinity), 0) > 0;
  return NODE_SIZES.find((_, k) => fits(k)) ?? 1;
}

/** 3 or 2 if the unknowns come in such nodes, as displacements and velocities do, and else 1. */
export function nodeSizeOf(A: CsrMatrix): number {
  return nodeSizeFrom([evidenceOfNodes(A)]);
}

/**
 * The situation with what is now worth knowing. A GPU's matrix is downloaded only after an attempt has failed, or if it
 * has rows that fix unknowns, as solids do.
 */
export async function withPatternFacts(
  given: Situation,
  findings: readonly Finding[],
  { A: whole, reduced }: Problem,
  context: WorkContext,
): Promise<Situation> {
  let situation = given;
  if (!situation.survey || (situation.settings.method && situation.settings.preconditioner)) return situation;
  let A: CsrMatrix | undefined;
  if (needsPrediction(situation, findings)) {
    const { loadOrdering, predictFactors } = await import('../ordering/index.js');
    A = (await reduced.localRows(context)).block;
    try {
      const predicting = predictFactors(await loadOrdering(), A, situation.settings.threads);
      situation = { ...situation, prediction: await inTurns(predicting, context) };
    } catch (error) {
      // The plan can do without it.
      if (!isShortage(error)) throw error;
    }
  }
  const { nodeSize, settings, shape } = situation;
  const isAtHand = reduced.isOnHost || reduced !== whole || findings.length > 0;
  const mayHaveNodes = !nodeSize && !settings.preconditioner && !shape.blockSize && isAtHand;
  if (!mayHaveNodes || planAttempts(situation, findings)[0]?.preconditioner.type !== 'amg') return situation;
  const nearest = whole.isOnHost && !reduced.isOnHost ? whole : reduced;
  const evidence = evidenceOfNodes(A ?? (await nearest.localRows(context)).block);
  return { ...situation, nodeSize: nodeSizeFrom(await gather(whole.communicator, evidence)) };
}
