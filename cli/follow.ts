import type { WorkflowHandle } from '@temporalio/client';
import type { Temporal } from '../client/connections.js';
import { type Follower, followRun } from '../client/follow.js';
import type { RunStatus } from '../core/contract/record.js';
import type { Output } from './output.js';

/** Follows a run to its end, with live progress. Returns undefined if Ctrl-C detached from it. */
export async function follow<T, Status = RunStatus>(
  temporal: Temporal,
  handle: WorkflowHandle,
  { output, ...follower }: Pick<Follower<Status>, 'onStatus' | 'onUnanswered'> & { output: Pick<Output, 'progress'> },
): Promise<T | undefined> {
  const detached = new AbortController();
  const detach = (): void => detached.abort();
  const { signal } = detached;
  process.once('SIGINT', detach);
  try {
    return await followRun<T, Status>(temporal, handle, { ...follower, onSilence: output.progress, signal });
  } catch (error) {
    if (signal.aborted) return undefined;
    throw error;
  } finally {
    process.off('SIGINT', detach);
  }
}
