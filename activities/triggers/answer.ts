// The activities of `answerTrigger` and `keepBreaker`. Every export is one.
import { Context, log } from '@temporalio/activity';
import type { Target } from '../../core/gate/change.js';
import { makeStamp } from '../../core/gate/stamp.js';
import { triggerBy } from '../../core/run/origin.js';
import { prefixOf, type Settings } from '../../core/settings.js';
import {
  adviceAfterFailure,
  type AnswerInput,
  decideClaim,
  decideClose,
  decideFailure,
  decideReturn,
  isClaimed,
  type Order,
  planOrder,
} from '../../core/triggers/answer.js';
import {
  type BreakerStatus,
  describeBreaker,
  isBraked,
  type Petition,
  petitionOf,
} from '../../core/triggers/breaker.js';
import type { Policy } from '../../core/triggers/sight.js';
import type { ActivityContext } from '../context.js';
import { postEvent } from '../kubernetes/events.js';
import { changeNode } from '../kubernetes/node.js';
import { NODES } from '../kubernetes/resources.js';
import { ALL_NODES } from '../kubernetes/shared.js';
import { Watches } from '../kubernetes/watches.js';
import { ensureBreaker, readBreaker } from './breaker.js';

type Notifying = Pick<Settings, 'notify'>;

async function breakerAllows(
  { api, runs: { client } }: ActivityContext,
  node: string,
  { lane, answer }: Order,
  policy: Policy,
): Promise<boolean> {
  if (!isBraked(lane)) return true;
  const { taskQueue } = Context.current().info;
  const status = await readBreaker(client, taskQueue);
  if (status.open) return false;
  if (lane !== 'fault') return true;
  const nodes = await Watches.during(api, async (watches) => (await watches.shared(ALL_NODES)).items);
  const petition = petitionOf({ node, since: Date.parse(answer.since) }, nodes, policy, { status, now: Date.now() });
  const breaker = await ensureBreaker(client, taskQueue);
  return breaker.executeUpdate<boolean, [Petition]>('admit', { args: [petition] });
}

/** Changes nothing on the Node. Null where no event is due, or the circuit breaker stops it. */
export async function planAnswer(
  context: ActivityContext,
  input: AnswerInput & { run: { runId: string } },
): Promise<{ order: Order; target: Target & { cluster: string }; settings: Notifying } | null> {
  const { api, cluster } = context;
  const [settings, node] = await Promise.all([context.settings(), api.get(NODES, { name: input.node })]);
  if (node?.metadata.uid !== input.uid) return null;
  const now = Date.now();
  const stamp = (by: string): string => makeStamp(by, now, Math.random());
  const order = planOrder(node, input.lane, settings, { now, stamp, token: input.run.runId });
  if (!order || !(await breakerAllows(context, input.node, order, settings))) return null;
  const target = { node: input.node, uid: input.uid, prefix: prefixOf(settings), cluster };
  return { order, target, settings: { notify: settings.notify } };
}

async function tell({ api }: ActivityContext, target: Target, { answer }: Order, news: Order['news']): Promise<void> {
  log[news.warning ? 'warn' : 'info'](news.message, { node: target.node });
  await postEvent(api, target, { ...news, key: answer.token ?? '' });
}

/** False where the Node has changed since the plan. */
export async function claimEvent(context: ActivityContext, input: Target & { order: Order }): Promise<boolean> {
  const { order } = input;
  const { node } = await changeNode(context.api, input, (current) => decideClaim(current, order));
  if (!isClaimed(node, order)) return false;
  await tell(context, input, order, order.news);
  return true;
}

/** `alarm` is for a run that failed before it took the node, and so left nothing on it to tell. */
export async function closeEvent(
  context: ActivityContext,
  input: Target & { order: Order; outcome: string; alarm?: string },
): Promise<void> {
  const { order, outcome, alarm, prefix } = input;
  const stamp = makeStamp(triggerBy(order.answer.trigger), Date.now(), Math.random());
  const { node } = await changeNode(context.api, input, (current) =>
    alarm ? decideFailure(current, order, { outcome, prefix, stamp }) : decideClose(current, order, outcome),
  );
  if (!alarm) return;
  const message = `${alarm} ${adviceAfterFailure(node, order, prefix)}`;
  await tell(context, input, order, { reason: 'TriggerFailed', message, warning: true });
}

export async function returnEvent({ api }: ActivityContext, input: Target & { order: Order }): Promise<void> {
  await changeNode(api, input, (node) => decideReturn(node, input.order));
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
