// Looks at each node when it changes or its time comes, and starts `answerTrigger` where an event is due.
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
import { answerTriggerId, decideRecordTaints, taintsToRecord } from '../../core/triggers/claim.js';
import { categoryOf } from '../../core/triggers/events.js';
import type { EventCategory } from '../../core/triggers/kind.js';
import { type EventStatus, eventStatusOf } from '../../core/triggers/overview.js';
import { triggersOf } from '../../core/triggers/settings.js';
import { type ListenerContext, backoffMs, INTERVAL_MS } from './loop.js';

/** A node that has changed, or shows an event. The others cost nothing. */
interface TrackedNode {
  node: KubeNode;
  dueAt: number;
  /** How often this version of the node has been found due. */
  tries: number;
  /** The triggers whose declared taint it was seen with. */
  tainted: string[];
  announced: Set<string>;
}

const AT_ONCE = 10;
const WORTH_TELLING: EventStatus['state'][] = ['refused', 'busy', 'held', 'cooling', 'stopped'];

const hasWork = ({ settings }: ListenerContext): boolean => triggersOf(settings()).some(categoryOf);

const targetOf = (post: ListenerContext, { metadata }: KubeNode): NodeRef => ({
  node: metadata.name,
  uid: metadata.uid,
  prefix: prefixOf(post.settings()),
});

/** Says once why an event is not answered. Every listener gives the Event the same name. */
async function tell(
  post: ListenerContext,
  { node, announced: told }: TrackedNode,
  finding: AssessedEvent,
  { state, why }: EventStatus,
): Promise<void> {
  const message = `The trigger ${finding.trigger.name} starts no run${state === 'refused' ? '' : ' yet'}: ${finding.what}, but ${why}.`;
  const key = `${finding.since ?? ''} ${message}`;
  if (!WORTH_TELLING.includes(state) || told.has(key)) return;
  told.add(key);
  const warning = state === 'refused' || state === 'stopped';
  post.log[warning ? 'warn' : 'info'](message, { node: node.metadata.name });
  const reason = state === 'refused' ? 'TriggerRefused' : 'TriggerWaiting';
  await postEvent(post.api, targetOf(post, node), { reason, message, warning, key });
}

async function startAnswer(
  { runs, taskQueue }: ListenerContext,
  cluster: string,
  node: KubeNode,
  lane: EventCategory,
): Promise<void> {
  const input = { node: node.metadata.name, uid: node.metadata.uid, lane, cluster };
  await ensureRunning(runs.client, 'answerTrigger', { workflowId: answerTriggerId(input), taskQueue, args: [input] });
}

/** Gives the time of the next look, or undefined where the node shows no event. */
async function look(
  post: ListenerContext,
  each: TrackedNode,
  cluster: string,
  breaker: () => Promise<BreakerStatus>,
): Promise<number | undefined> {
  const { tainted } = each;
  let { node } = each;
  if (tainted.length > 0) {
    ({ node } = await changeNode(post.api, targetOf(post, node), (now) =>
      decideRecordTaints(now, tainted, Date.now()),
    ));
    each.tainted = [];
  }
  const findings = assessEvents(node, post.settings(), Date.now());
  if (findings.length === 0) return undefined;
  const status = findings.some(isDue) ? await breaker() : {};
  const lanes = new Set<EventCategory>();
  let next = Infinity;
  for (const finding of findings) {
    const standing = eventStatusOf(finding, status);
    await tell(post, each, finding, standing);
    if (standing.state === 'stopped') next = Date.now() + INTERVAL_MS;
    else if (isDue(finding)) lanes.add(finding.category);
    next = Math.min(next, finding.until ?? Infinity);
  }
  for (const lane of lanes) await startAnswer(post, cluster, node, lane);
  // The claim will change the Node. Until it has, the workflow that was found open may have been about to end.
  return lanes.size > 0 ? Math.min(next, Date.now() + backoffMs(each.tries++)) : next;
}

/** Ends when the settings have no trigger for it, so a worker without one keeps no copy of the nodes. */
export async function watchNodes(post: ListenerContext): Promise<void> {
  if (!hasWork(post)) return;
  const cluster = await clusterUid(post.api);
  const cases = new Map<string, TrackedNode>();
  const notice = (node: KubeNode, deleted = false): boolean => {
    const { uid } = node.metadata;
    if (deleted) return cases.delete(uid);
    const { announced: told = new Set<string>(), tainted = [] } = cases.get(uid) ?? {};
    // Judged for every version, since the taint may be gone by the next look.
    const seen = new Set([...tainted, ...taintsToRecord(node, post.settings(), Date.now())]);
    cases.set(uid, { node, announced: told, tainted: [...seen], dueAt: 0, tries: 0 });
    return true;
  };

  const round = async (): Promise<void> => {
    let asked: Promise<BreakerStatus> | undefined;
    const breaker = (): Promise<BreakerStatus> => (asked ??= readBreaker(post.runs.client, post.taskQueue));
    const now = Date.now();
    const due = [...cases.values()].filter(({ dueAt: lookAt }) => lookAt <= now);
    const one = async (each: TrackedNode): Promise<void> => {
      const { uid, name } = each.node.metadata;
      const next = await look(post, each, cluster, breaker).catch((error: unknown) => {
        post.api.signal.throwIfAborted();
        if (each.tries === 0)
          post.log.warn('The listener cannot answer an event, and keeps trying', { node: name, error });
        return Date.now() + backoffMs(each.tries++);
      });
      if (next !== undefined) each.dueAt = next;
      else if (cases.get(uid) === each) cases.delete(uid);
    };
    while (due.length > 0) await Promise.all(due.splice(0, AT_ONCE).map(one));
  };

  await Watches.during(post.api, async (watches) => {
    const nodes = await watches.sharedInformer(ALL_NODES, notice);
    for (let judgedBy: unknown; hasWork(post);) {
      if (judgedBy !== post.settings()) for (const node of nodes.items) notice(node);
      judgedBy = post.settings();
      await round();
      await watches.changed(Date.now() + INTERVAL_MS);
    }
  });
}
