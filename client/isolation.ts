// Finding, starting and waiting for `isolateNamespaces`.
import { setTimeout as sleep } from 'node:timers/promises';
import type { WorkflowHandle } from '@temporalio/client';
import { describeIfRunning, ensureRunning } from '../activities/clients/temporal/workflows.js';
import { blockerSummary } from '../core/base/blocker-text.js';
import { HauloutError } from '../core/base/errors.js';
import {
  describeIsolation,
  hasSummary,
  type IsolationStatus,
  type IsolationSummary,
} from '../core/isolation/status.js';
import type { Temporal } from './connections.js';
import { noWorkerError, toHauloutError } from './errors.js';
import { queryStatus } from './messages.js';

const WORKFLOW = 'isolateNamespaces';
const POLL_MS = 250;

/** A task queue serves one cluster. */
const usualId = ({ target }: Temporal): string => `${WORKFLOW}-${target.taskQueue}`;

/** Those on this task queue, under any ID. Temporal's list lags, so each is asked, and the usual ID too. */
export async function findReconcilers(temporal: Temporal): Promise<WorkflowHandle[]> {
  const { workflow } = temporal.runs.client;
  const queue = JSON.stringify(temporal.target.taskQueue);
  const query = `WorkflowType = "${WORKFLOW}" AND ExecutionStatus = "Running" AND TaskQueue = ${queue}`;
  const ids = new Set([usualId(temporal)]);
  for await (const { workflowId } of workflow.list({ query })) ids.add(workflowId);
  const handles = [...ids].map((id) => workflow.getHandle(id));
  const running = await Promise.all(handles.map(describeIfRunning));
  return handles.filter((_, index) => running[index]);
}

export async function ensureReconciler(temporal: Temporal, cluster: string): Promise<WorkflowHandle> {
  const [running] = await findReconcilers(temporal);
  if (running) return running;
  const { taskQueue } = temporal.target;
  return ensureRunning(temporal.runs.client, WORKFLOW, {
    workflowId: usualId(temporal),
    taskQueue,
    args: [{ cluster }],
  });
}

export interface DesiredIsolation extends Pick<IsolationSummary, 'secret' | 'state' | 'podCidrs'> {
  cluster: string;
}

/** Why this reconciler will never see the order, if that is so. */
export function findMismatch(
  status: IsolationStatus,
  order: Omit<DesiredIsolation, 'state' | 'podCidrs'>,
): HauloutError | undefined {
  const { cluster = order.cluster, secret = order.secret } = status;
  if (cluster !== order.cluster) {
    return new HauloutError(
      'WrongCluster',
      `The reconciler is for the cluster ${cluster}, but this is ${order.cluster}. If that cluster is gone, cancel the reconciler.`,
    );
  }
  if (secret === order.secret) return undefined;
  const message = `The reconciler follows the Secret ${secret}, not ${order.secret}: the worker's settings name another namespace.`;
  return new HauloutError('InvalidSettings', message);
}

/** What keeps the reconciler from carrying out the order. A setting that it found wrong earlier does not. */
const obstacles = ({ blockers, state }: IsolationStatus, heard: boolean): IsolationStatus['blockers'] =>
  blockers.filter(({ type }) => {
    if (type === 'SettingUnusable') return state === 'unreadable';
    return type === 'WriteRefused' ? heard : type !== 'ForeignPolicy';
  });

export async function waitForReconciler(
  temporal: Temporal,
  handle: WorkflowHandle,
  order: DesiredIsolation,
  onProgress: (message: string) => void,
): Promise<IsolationStatus & IsolationSummary> {
  for (let said = ''; ;) {
    await sleep(POLL_MS);
    if (!(await describeIfRunning(handle)))
      throw toHauloutError(await handle.result().catch((error: unknown) => error));
    const status = await queryStatus<IsolationStatus>(temporal, handle);
    if (!status) throw noWorkerError(temporal, 'The setting is saved, and takes effect when one does.');
    const astray = findMismatch(status, order);
    if (astray) throw astray;
    const heard =
      hasSummary(status) && status.state === order.state && status.podCidrs.join() === order.podCidrs.join();
    const blockers = obstacles(status, heard);
    if (blockers.length > 0) {
      const message = `The setting is saved, and the reconciler keeps trying, but: ${blockerSummary(blockers)}`;
      throw new HauloutError('IsolationBlocked', message);
    }
    if (!heard) continue;
    if (status.pending === 0) return status;
    const progress = describeIsolation(status, String);
    if (progress !== said) onProgress(progress);
    said = progress;
  }
}
