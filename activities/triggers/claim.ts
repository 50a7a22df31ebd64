// The activities of `answerTrigger` and `keepBreaker`. Every export is one.
import { Context, log } from '@temporalio/activity';
import type { Settings } from '../../core/contract/settings.js';
import type { NodeRef } from '../../core/gate/change.js';
import { prefixOf } from '../../core/gate/settings.js';
import { makeStamp, triggerUser } from '../../core/gate/stamp.js';
import {
  type AdmissionRequest,
  admissionRequestOf,
  type BreakerStatus,
  describeBreaker,
  isStoppedByBreaker,
} from '../../core/triggers/breaker.js';
import {
  adviceAfterFailure,
  type AnswerTriggerInput,
  decideClaim,
  decideClose,
  decideFailure,
  decideUnclaim,
  type EventPlan,
  isClaimed,
  planEvent,
} from '../../core/triggers/claim.js';
import type { TriggerPolicy } from '../../core/triggers/events.js';
import { postEvent } from '../clients/kubernetes/events.js';
import { changeNode } from '../clients/kubernetes/node.js';
import { NODES } from '../clients/kubernetes/resources.js';
import { ALL_NODES } from '../clients/kubernetes/shared-informers.js';
import { Watches } from '../clients/kubernetes/watches.js';
import type { ActivityContext } from '../runtime/context.js';
import { ensureBreaker, readBreaker } from './breaker.js';

type Notifying = Pick<Settings, 'notify'>;

async function breakerAllows(
  { api, runs: { client } }: ActivityContext,
  node: string,
  { lane, answer }: EventPlan,
  policy: TriggerPolicy,
): Promise<boolean> {
  if (!isStoppedByBreaker(lane)) return true;
  const { taskQueue } = Context.current().info;
  const status = await readBreaker(client, taskQueue);
  if (status.open) return false;
  if (lane !== 'fault') return true;
  const nodes = await Watches.during(api, async (watches) => (await watches.sharedInformer(ALL_NODES)).items);
  const petition = admissionRequestOf({ node, since: Date.parse(answer.since) }, nodes, policy, {
    status,
    now: Date.now(),
  });
  const breaker = await ensureBreaker(client, taskQueue);
  return breaker.executeUpdate<boolean, [AdmissionRequest]>('admit', { args: [petition] });
}

/** Changes nothing on the Node. Null where no event is due, or the circuit breaker stops it. */
export async function planAnswer(
  context: ActivityContext,
  input: AnswerTriggerInput & { run: { runId: string } },
): Promise<{ order: EventPlan; target: NodeRef & { cluster: string }; settings: Notifying } | null> {
  const { api, cluster } = context;
  const [settings, node] = await Promise.all([context.settings(), api.get(NODES, { name: input.node })]);
  if (node?.metadata.uid !== input.uid) return null;
  const now = Date.now();
  const stamp = (by: string): string => makeStamp(by, now, Math.random());
  const order = planEvent(node, input.lane, settings, { now, stamp, token: input.run.runId });
  if (!order || !(await breakerAllows(context, input.node, order, settings))) return null;
  const target = { node: input.node, uid: input.uid, prefix: prefixOf(settings), cluster };
  return { order, target, settings: { notify: settings.notify } };
}

async function tell(
  { api }: ActivityContext,
  target: NodeRef,
  { answer }: EventPlan,
  news: EventPlan['news'],
): Promise<void> {
  log[news.warning ? 'warn' : 'info'](news.message, { node: target.node });
  await postEvent(api, target, { ...news, key: answer.token ?? '' });
}

/** False where the Node has changed since the plan. */
export async function claimEvent(context: ActivityContext, input: NodeRef & { order: EventPlan }): Promise<boolean> {
  const { order } = input;
  const { node } = await changeNode(context.api, input, (current) => decideClaim(current, order));
  if (!isClaimed(node, order)) return false;
  await tell(context, input, order, order.news);
  return true;
}

/** `alarm` is for a run that failed before it took the node, and so left nothing on it to tell. */
export async function closeEvent(
  context: ActivityContext,
  input: NodeRef & { order: EventPlan; outcome: string; alarm?: string },
): Promise<void> {
  const { order, outcome, alarm, prefix } = input;
  const stamp = makeStamp(triggerUser(order.answer.trigger), Date.now(), Math.random());
  const { node } = await changeNode(context.api, input, (current) =>
    alarm ? decideFailure(current, order, { outcome, prefix, stamp }) : decideClose(current, order, outcome),
  );
  if (!alarm) return;
  const message = `${alarm} ${adviceAfterFailure(node, order, prefix)}`;
  await tell(context, input, order, { reason: 'TriggerFailed', message, warning: true });
}

export async function returnEvent({ api }: ActivityContext, input: NodeRef & { order: EventPlan }): Promise<void> {
  await changeNode(api, input, (node) => decideUnclaim(node, input.order));
}

/** Tells the log, and the Node that tipped it, that the breaker has opened. Gives what a notice needs. */
export async function announceBreaker(
  { api, settings }: ActivityContext,
  input: { status: BreakerStatus; node: string },
): Promise<Notifying> {
  const message = describeBreaker(input.status);
  log.warn(message);
  const [policy, node] = await Promise.all([settings(), api.get(NODES, { name: input.node })]);
  if (node) {
    const target = { node: input.node, uid: node.metadata.uid, prefix: prefixOf(policy) };
    await postEvent(api, target, { reason: 'BreakerOpened', message, warning: true, key: input.status.open?.at ?? '' });
  }
  return { notify: policy.notify };
}
