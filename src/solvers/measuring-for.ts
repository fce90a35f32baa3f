import type { Workspace } from '../device/workspace.js';
import type { WorkContext } from '../runtime/context.js';
import type { Transformation } from '../system/transformation.js';
import type { Measuring } from './measuring.js';

/** How `Rounds` is to measure, if the system is transformed. Only then is the code for that loaded. */
export async function measuringFor(
  transformation: Transformation | undefined,
  workspace: Workspace,
  context: WorkContext,
): Promise<Measuring | undefined> {
  if (!transformation) return undefined;
  const { transformedMeasuring } = await import('./transformed.js');
  context.check();
  return transformedMeasuring(transformation, workspace, context);
}
