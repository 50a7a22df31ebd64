import { loadSettings } from '../../activities/clients/files/settings.js';
import { findNode } from '../../activities/clients/kubernetes/node.js';
import { NODES } from '../../activities/clients/kubernetes/resources.js';
import { messageOf } from '../../core/base/errors.js';
import type { KubeNode } from '../../core/base/kubernetes/objects.js';
import { readDigest } from '../../core/gate/digest.js';
import { readLock, type RunRef } from '../../core/gate/lock.js';
import { prefixOf } from '../../core/gate/settings.js';
import { splitStamp } from '../../core/gate/stamp.js';
import { holdRecord, readGate } from '../../core/gate/state.js';
import type { Invocation } from '../action.js';
import { Connections } from '../connections.js';
import type { ClusterFlags } from '../flags.js';
import { nodeArgument } from '../input.js';
import { type NodeStatus, nodesText, nodeText } from '../print/status.js';

/** What can be learnt of the run in a lock. The gate is shown even with Temporal or every worker down. */
async function runStatus(connections: Connections, lock: RunRef): Promise<NodeStatus['run']> {
  const { workflowId, runId } = lock;
  const unknown = { workflowId, runId, phase: 'unknown', blockers: [], waiting: [], ignored: [] };
  try {
    const temporal = await connections.temporal();
    const summary = await temporal.runs.describe(lock);
    if (!summary) return { ...unknown, problem: 'The run belongs to another Temporal.' };
    if (summary.status !== 'RUNNING') return null;
    const { noWorkerError: noWorker } = await import('../../client/errors.js');
    const { queryStatus: statusOf } = await import('../../client/messages.js');
    const status = await statusOf(temporal, temporal.runs.client.workflow.getHandle(workflowId, runId), 5000);
    if (!status) {
      const problem = noWorker(temporal, 'The run waits.').message;
      return { ...unknown, phase: summary.checkpoint?.phase ?? unknown.phase, problem };
    }
    const { phase, since, blockers, blockerCounts, waiting, ignored, token } = status;
    return { workflowId, runId, phase, since, blockers, blockerCounts, waiting, ignored, token };
  } catch (error) {
    return { ...unknown, problem: messageOf(error) };
  }
}

async function nodeStatus(connections: Connections, node: KubeNode, prefix: string): Promise<NodeStatus> {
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
    run: lock && (await runStatus(connections, lock)),
  };
}

export async function status({ args, flags, output }: Invocation<ClusterFlags>): Promise<void> {
  const name = args[0] === undefined ? undefined : await nodeArgument(args[0]);
  await Connections.during(flags, async (connections) => {
    const prefix = prefixOf(await loadSettings());
    const api = await connections.kubernetes();
    if (name !== undefined) {
      const one = await nodeStatus(connections, await findNode(api, name), prefix);
      output.result(one, nodeText(one, connections));
      return;
    }
    const { items } = await api.list(NODES, {}, ({ metadata, spec }) => ({ metadata, spec }));
    const all = await Promise.all(items.map((node) => nodeStatus(connections, node, prefix)));
    output.result(all, nodesText(all));
  });
}
