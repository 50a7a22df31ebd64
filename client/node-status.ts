import { messageOf } from '../core/base/errors.js';
import type { KubeNode } from '../core/base/kubernetes/objects.js';
import type { RunStatus } from '../core/contract/record.js';
import { type Digest, readDigest } from '../core/gate/digest.js';
import { readLock, type RunRef } from '../core/gate/lock.js';
import { splitStamp } from '../core/gate/stamp.js';
import { type HoldRecord, holdRecord, readGate } from '../core/gate/state.js';
import type { LazyConnections } from './connections.js';

type RunOnNode = Pick<RunStatus, 'workflowId' | 'runId' | 'blockers' | 'waiting' | 'ignored'> &
  Partial<Pick<RunStatus, 'since' | 'blockerCounts' | 'token'>> & {
    phase: string;
    /** Why no more is known. */
    problem?: string;
  };

export interface NodeStatus {
  node: string;
  /** It has the gate's taint. */
  held: boolean;
  /** It was released, and not held since. */
  verified: boolean;
  cordoned: boolean;
  hold: HoldRecord | null;
  release: { by: string; at: string; stamp: string } | null;
  /** The summary that the last finished run left on the Node. */
  digest: Digest | null;
  run: RunOnNode | null;
}

/** Describes the run that a lock names, or returns null if it has ended. An error becomes its `problem`. */
async function describeRun(connections: LazyConnections, lock: RunRef): Promise<RunOnNode | null> {
  const { workflowId, runId } = lock;
  const unknown = { workflowId, runId, phase: 'unknown', blockers: [], waiting: [], ignored: [] };
  try {
    const temporal = await connections.temporal();
    const summary = await temporal.runs.describe(lock);
    if (!summary) return { ...unknown, problem: 'The run belongs to another Temporal.' };
    if (!summary.open) return null;
    // Loaded only now, since Temporal's SDK is slow to load and most nodes have no run.
    const { noWorkerError } = await import('./errors.js');
    const { queryStatus } = await import('./messages.js');
    const status = await queryStatus(temporal, temporal.runs.client.workflow.getHandle(workflowId, runId), 5000);
    if (!status) {
      const problem = noWorkerError(temporal, 'The run waits.').message;
      return { ...unknown, phase: summary.checkpoint?.phase ?? unknown.phase, problem };
    }
    const { phase, since, blockers, blockerCounts, waiting, ignored, token } = status;
    return { workflowId, runId, phase, since, blockers, blockerCounts, waiting, ignored, token };
  } catch (error) {
    return { ...unknown, problem: messageOf(error) };
  }
}

/** Reads a node's gate and its run. The gate is shown even with Temporal or every worker down. */
export async function nodeStatus(connections: LazyConnections, node: KubeNode, prefix: string): Promise<NodeStatus> {
  const { taints, hold, verified, cordoned } = readGate(node, prefix);
  const lock = readLock(node);
  return {
    node: node.metadata.name,
    held: taints.length > 0,
    verified: verified !== null && taints.length === 0,
    cordoned,
    hold: hold && holdRecord(hold),
    release: verified === null ? null : { ...splitStamp(verified), stamp: verified },
    digest: readDigest(node),
    run: lock && (await describeRun(connections, lock)),
  };
}
