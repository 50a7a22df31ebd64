// Watches the nodes, and starts the workflow `answerTrigger` for each event that is due.
import pLimit from 'p-limit';
import { clusterUid } from '../../activities/clients/kubernetes/cluster.js';
import { postEvent } from '../../activities/clients/kubernetes/events.js';
import { changeNode } from '../../activities/clients/kubernetes/node.js';
import { ALL_NODES } from '../../activities/clients/kubernetes/shared-informers.js';
import { Watches } from '../../activities/clients/kubernetes/watches.js';
import { ensureRunning } from '../../activities/clients/temporal/workflows.js';
import { readBreaker } from '../../activities/triggers/breaker.js';
import type { KubeNode } from '../../core/base/kubernetes/objects.js';
import type { NodeRef } from '../../core/gate/change.js';
import { prefixOf } from '../../core/gate/settings.js';
import { type AssessedEvent, assessEvents, isDue } from '../../core/triggers/assess.js';
import type { BreakerStatus } from '../../core/triggers/breaker.js';
import { answerTriggerId } from '../../core/triggers/claim.js';
import { categoryOf } from '../../core/triggers/events.js';
import { decideRecordTaints, taintsToRecord } from '../../core/triggers/history-writes.js';
import type { EventCategory } from '../../core/triggers/kind.js';
import { type EventStatus, eventStatusOf } from '../../core/triggers/overview.js';
import { triggersOf } from '../../core/triggers/settings.js';
import { backoffMs, INTERVAL_MS, type ListenerContext } from './loop.js';

/** A node that has changed, or has an event. Other nodes are not tracked, and cost nothing. */
interface TrackedNode {
  node: KubeNode;
  /** When to handle it next, in epoch milliseconds. */
  dueAt: number;
  /** How often this version of the node has been retried. It sets the backoff. */
  tries: number;
  /** The triggers whose declared taint it was seen with. */
  tainted: string[];
  /** The keys of the Events that were posted for it already. */
  announced: Set<string>;
}

const CONCURRENCY = 10;
const ANNOUNCED_STATES: EventStatus['state'][] = ['refused', 'busy', 'held', 'cooling', 'stopped'];

const hasNodeTriggers = ({ settings }: ListenerContext): boolean => triggersOf(settings()).some(categoryOf);

const targetOf = (context: ListenerContext, { metadata }: KubeNode): NodeRef => ({
  node: metadata.name,
  uid: metadata.uid,
  prefix: prefixOf(context.settings()),
});

/** Says once, in the log and in an Event, why an event starts no run. Every listener gives the Event the same name. */
async function announceWait(
  context: ListenerContext,
  { node, announced }: TrackedNode,
  event: AssessedEvent,
  { state, why }: EventStatus,
): Promise<void> {
  const message = `The trigger ${event.trigger.name} starts no run${state === 'refused' ? '' : ' yet'}: ${event.what}, but ${why}.`;
  const key = `${event.since ?? ''} ${message}`;
  if (!ANNOUNCED_STATES.includes(state) || announced.has(key)) return;
  announced.add(key);
  const warning = state === 'refused' || state === 'stopped';
  context.log[warning ? 'warn' : 'info'](message, { node: node.metadata.name });
  const reason = state === 'refused' ? 'TriggerRefused' : 'TriggerWaiting';
  await postEvent(context.api, targetOf(context, node), { reason, message, warning, key });
}

/** Starts a workflow for the node's due events. Returns when to come back, or undefined if it has no event. */
async function handleNode(
  context: ListenerContext,
  tracked: TrackedNode,
  cluster: string,
  breaker: () => Promise<BreakerStatus>,
): Promise<number | undefined> {
  const { tainted } = tracked;
  let { node } = tracked;
  if (tainted.length > 0) {
    ({ node } = await changeNode(context.api, targetOf(context, node), (current) =>
      decideRecordTaints(current, tainted, Date.now()),
    ));
    tracked.tainted = [];
  }
  const events = assessEvents(node, context.settings(), Date.now());
  if (events.length === 0) return undefined;
  const status = events.some(isDue) ? await breaker() : {};
  const dueCategories = new Set<EventCategory>();
  let next = Infinity;
  for (const event of events) {
    const eventStatus = eventStatusOf(event, status);
    await announceWait(context, tracked, event, eventStatus);
    if (eventStatus.state === 'stopped') next = Date.now() + INTERVAL_MS;
    else if (isDue(event)) dueCategories.add(event.category);
    next = Math.min(next, event.until ?? Infinity);
  }
  const { runs, taskQueue } = context;
  for (const category of dueCategories) {
    const input = { node: node.metadata.name, uid: node.metadata.uid, lane: category, cluster };
    await ensureRunning(runs.client, 'answerTrigger', { workflowId: answerTriggerId(input), taskQueue, args: [input] });
  }
  // Retried until the workflow's claim changes the Node, since the one found running may have been about to end.
  return dueCategories.size > 0 ? Math.min(next, Date.now() + backoffMs(tracked.tries++)) : next;
}

/** Handles nodes as they change. It returns if no trigger is about nodes, so that such a worker need not watch them. */
export async function watchNodes(context: ListenerContext): Promise<void> {
  if (!hasNodeTriggers(context)) return;
  const cluster = await clusterUid(context.api);
  const trackedNodes = new Map<string, TrackedNode>();
  const track = (node: KubeNode, deleted = false): boolean => {
    const { uid } = node.metadata;
    if (deleted) return trackedNodes.delete(uid);
    const { announced = new Set<string>(), tainted = [] } = trackedNodes.get(uid) ?? {};
    // Checked on every version, since the taint may be gone by the time the node is handled.
    const seen = new Set([...tainted, ...taintsToRecord(node, context.settings(), Date.now())]);
    trackedNodes.set(uid, { node, announced, tainted: [...seen], dueAt: 0, tries: 0 });
    return true;
  };

  const handleDueNodes = async (): Promise<void> => {
    let breakerStatus: Promise<BreakerStatus> | undefined;
    const breaker = (): Promise<BreakerStatus> =>
      (breakerStatus ??= readBreaker(context.runs.client, context.taskQueue));
    const now = Date.now();
    const due = [...trackedNodes.values()].filter(({ dueAt }) => dueAt <= now);
    const handle = async (tracked: TrackedNode): Promise<void> => {
      const { uid, name } = tracked.node.metadata;
      const next = await handleNode(context, tracked, cluster, breaker).catch((error: unknown) => {
        context.api.signal.throwIfAborted();
        if (tracked.tries === 0)
          context.log.warn('The listener cannot answer an event, and keeps trying', { node: name, error });
        return Date.now() + backoffMs(tracked.tries++);
      });
      if (next !== undefined) tracked.dueAt = next;
      else if (trackedNodes.get(uid) === tracked) trackedNodes.delete(uid);
    };
    await pLimit(CONCURRENCY).map(due, handle);
  };

  await Watches.during(context.api, async (watches) => {
    const nodes = await watches.sharedInformer(ALL_NODES, track);
    for (let lastSettings: unknown; hasNodeTriggers(context);) {
      if (lastSettings !== context.settings()) for (const node of nodes.items) track(node);
      lastSettings = context.settings();
      await handleDueNodes();
      await watches.changed(Date.now() + INTERVAL_MS);
    }
  });
}
