// The writes with which an event is claimed and closed. An event gets its one run by being claimed once.
import * as z from 'zod';
import { annotation, combine, type NodeChange } from '../gate/change.js';
import { holdChange } from '../gate/hold.js';
import { OWN } from '../gate/keys.js';
import { readGate } from '../gate/state.js';
import { objectName, text } from '../input/fields.js';
import type { KubeNode } from '../kubernetes/objects.js';
import { nodeFields } from '../run/inputs.js';
import type { Origin } from '../run/origin.js';
import { iso } from '../text/time.js';
import { assess, type Finding, isDue, recentAttempts, taken } from './assess.js';
import { type Lane, LANES } from './kind.js';
import { hasDeclared } from './kinds/missing-taint.js';
import { type Answer, answerOf, createdAt, ledgerChange, readLedger, withAnswer } from './ledger.js';
import { type Policy, sceneOf, triggersFor } from './sight.js';

export const answerInput = z.strictObject({
  ...{ node: objectName, uid: text(100), cluster: nodeFields.cluster },
  lane: z.enum(LANES),
});

export type AnswerInput = z.output<typeof answerInput>;

export const answerId = ({ node, uid, lane }: AnswerInput): string =>
  `answerTrigger-${lane}-${node.slice(0, 150)}-${uid.slice(0, 8)}`;

export interface Start {
  workflow: 'maintainNode' | 'verifyNode';
  workflowId: string;
  input: { node: string; by: string; profile?: string; reason?: string; params?: Record<string, string> };
  origin?: Origin;
}

/** What is to be done about one event. */
export interface Order {
  lane: Lane;
  answer: Answer;
  /** The trigger's answer before this one. */
  previous?: Answer;
  /** The claim. It is good for this version of the Node alone. */
  change: NodeChange;
  resourceVersion: string;
  start?: Start;
  /** For the Node's events and the log. A warning calls for a person. */
  news: { reason: string; message: string; warning: boolean };
}

export interface Moment {
  now: number;
  /** The run ID of the `answerTrigger`. */
  token: string;
  stamp: (by: string) => string;
}

const takeOverHint = (node: string): string => `haulout maintain ${node} --take-over --reason REASON`;

const nameOf = ({ trigger }: Finding): string => `trigger:${trigger.name}`;

function startOf(node: string, finding: Finding, token: string): Start {
  const { lane, trigger, what } = finding;
  const workflow = lane === 'join' ? 'verifyNode' : 'maintainNode';
  const workflowId = `${workflow}-${node.slice(0, 150)}-${token.slice(-8)}`;
  const input = { node, by: nameOf(finding), profile: finding.profile ?? trigger.profile };
  if (lane === 'join') return { workflow, workflowId, input };
  const origin: Origin = { slot: lane === 'fault' ? 'before-drain' : 'before-hold', trigger: trigger.name };
  return { workflow, workflowId, origin, input: { ...input, reason: what, params: trigger.params } };
}

/** The first event of this lane that is due, and what to do about it. */
export function planOrder(node: KubeNode, lane: Lane, policy: Policy, moment: Moment): Order | undefined {
  const { now, token } = moment;
  const due = assess(node, policy, now).filter((finding) => finding.lane === lane && isDue(finding));
  const [finding] = due;
  if (!finding) return undefined;
  const { name, resourceVersion } = node.metadata;
  const { what, why } = finding;
  const trigger = finding.trigger.name;
  const scene = sceneOf(node, policy, now);
  // One run answers all that its trigger sees on the node.
  const since = Math.max(...due.filter((each) => each.trigger.name === trigger).map((each) => each.since ?? now));
  const order = (more: Partial<Answer>, attempts: string[], change?: NodeChange): Omit<Order, 'news'> => {
    const answer = { trigger, since: iso(since), at: iso(now), what, token, ...more };
    const ledger = withAnswer({ ...scene.ledger, attempts }, trigger, answer);
    const previous = answerOf(scene.ledger, trigger);
    return { lane, answer, previous, resourceVersion, change: combine(change, ledgerChange(ledger)) };
  };
  const attempts = recentAttempts(scene, policy);

  if (lane === 'warning') {
    const news = { reason: 'TaintMissing', message: `${name} may be taking pods too early: ${what}`, warning: true };
    return { ...order({ outcome: 'warned' }, attempts), news };
  }
  if (finding.state === 'exhausted') {
    const hold = { stamp: moment.stamp(nameOf(finding)), reason: `${what}, and ${why}` };
    const message = `${name} stays held for a person: ${hold.reason}. Next: ${takeOverHint(name)}`;
    // Whoever releases it gives it a fresh start.
    const held = order({ outcome: `held, since ${why}` }, [], holdChange(node, scene.prefix, hold));
    return { ...held, news: { reason: 'AttemptsExhausted', message, warning: true } };
  }
  const start = startOf(name, finding, token);
  const message = `The trigger ${trigger} starts ${start.workflowId}: ${what}.`;
  return {
    ...order(
      { run: start.workflowId },
      lane === 'fault' ? [...attempts, iso(now)] : attempts,
      lane === 'request' ? { annotations: { [OWN.request]: null } } : undefined,
    ),
    ...{ start, news: { reason: 'Triggered', message, warning: false } },
  };
}

export const isClaimed = (node: KubeNode, { answer }: Order): boolean =>
  answerOf(readLedger(node), answer.trigger)?.token === answer.token;

/** A repeat, however late, finds its version of the Node gone. */
export const decideClaim = (node: KubeNode, order: Order): NodeChange | undefined =>
  node.metadata.resourceVersion === order.resourceVersion ? order.change : undefined;

export function decideClose(node: KubeNode, order: Order, outcome: string): NodeChange | undefined {
  if (!isClaimed(node, order)) return undefined;
  const { answer } = order;
  return ledgerChange(withAnswer(readLedger(node), answer.trigger, { ...answer, outcome: outcome.slice(0, 300) }));
}

/** A faulty node must take no more pods, whatever is wrong with its run. Only the write that closes the event holds. */
export function decideFailure(
  node: KubeNode,
  order: Order,
  { outcome, prefix, stamp }: { outcome: string; prefix: string; stamp: string },
): NodeChange | undefined {
  const close = decideClose(node, order, outcome);
  if (!close || answerOf(readLedger(node), order.answer.trigger)?.outcome !== undefined) return undefined;
  const hold = { stamp, reason: `${order.answer.what}, and its run could not begin` };
  return order.lane === 'fault' && !taken(order, { node, prefix })
    ? combine(close, holdChange(node, prefix, hold))
    : close;
}

/** What a person does about a run that could not begin, given the node as that left it. */
export function adviceAfterFailure(node: KubeNode, { lane }: Order, prefix: string): string {
  const { name } = node.metadata;
  return lane === 'fault' && readGate(node, prefix).hold
    ? `${name} is held. Once that is cured: ${takeOverHint(name)}`
    : `Once that is cured: haulout triggers reset ${name}`;
}

/** Someone else took the node before the run could, so the event waits again. A newer request stands. */
export function decideReturn(node: KubeNode, order: Order): NodeChange | undefined {
  if (!isClaimed(node, order)) return undefined;
  const { lane, answer, previous, start } = order;
  const ledger = withAnswer(readLedger(node), answer.trigger, previous);
  const request = annotation(node, OWN.request) ?? start?.input.profile ?? null;
  return combine(
    ledgerChange({ ...ledger, attempts: ledger.attempts.filter((at) => lane !== 'fault' || at !== answer.at) }),
    lane === 'request' ? { annotations: { [OWN.request]: request } } : undefined,
  );
}

/** The triggers whose declared taint a new node has. That must be noted, since the taint's owner will remove it. */
export function taintsToNote(node: KubeNode, policy: Policy, now: number): string[] {
  return triggersFor(node, policy).flatMap(({ name, when: { missingTaint } }) => {
    const scene = missingTaint && sceneOf(node, policy, now);
    return scene && !answerOf(scene.ledger, name) && hasDeclared(missingTaint, scene) ? [name] : [];
  });
}

export function decideNote(node: KubeNode, triggers: string[], now: number): NodeChange | undefined {
  const ledger = readLedger(node);
  const note = { since: iso(createdAt(node)), at: iso(now), what: 'it joined with its taint' };
  const open = triggers.filter((trigger) => !answerOf(ledger, trigger));
  if (open.length === 0) return undefined;
  return ledgerChange(open.reduce((all, trigger) => withAnswer(all, trigger, { trigger, ...note }), ledger));
}

/** A fresh start: no attempts, no cool-downs and no alerts. What is still wrong is an event again. */
export function decideForget(node: KubeNode, policy: Policy): NodeChange | undefined {
  if (annotation(node, OWN.triggers) === undefined) return undefined;
  const joins = triggersFor(node, policy).flatMap(({ name, when }) => (when.missingTaint ? name : []));
  const answers = readLedger(node).answers.filter(({ trigger }) => joins.includes(trigger));
  return ledgerChange({ answers, attempts: [], alerts: [] });
}
