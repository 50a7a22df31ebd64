// The writes with which an event is claimed and closed. An event gets its one run by being claimed once.
import * as z from 'zod';
import { clusterId, objectName, text } from '../base/input/fields.js';
import { annotation } from '../base/kubernetes/annotations.js';
import type { KubeNode } from '../base/kubernetes/objects.js';
import { isoTime } from '../base/text.js';
import type { Origin } from '../budget/origin.js';
import { combineChanges, type NodeChange } from '../gate/change.js';
import { holdChange } from '../gate/hold.js';
import { ANNOTATIONS } from '../gate/keys.js';
import { readGate } from '../gate/state.js';
import { type AssessedEvent, assessEvents, isDue, nodeIsTaken, recentAttempts } from './assess.js';
import { triggerContextOf, type TriggerPolicy, triggersFor } from './events.js';
import {
  createdAt,
  type HandledEvent,
  historyChange,
  lastHandled,
  readTriggerHistory,
  withHandled,
} from './history.js';
import { EVENT_CATEGORIES, type EventCategory } from './kind.js';
import { hasExpectedTaint } from './kinds/missing-taint.js';

export const answerTriggerInput = z.strictObject({
  node: objectName,
  uid: text(100),
  cluster: clusterId,
  lane: z.enum(EVENT_CATEGORIES),
});

export type AnswerTriggerInput = z.output<typeof answerTriggerInput>;

export const answerTriggerId = ({ node, uid, lane }: AnswerTriggerInput): string =>
  `answerTrigger-${lane}-${node.slice(0, 150)}-${uid.slice(0, 8)}`;

export interface RunToStart {
  workflow: 'maintainNode' | 'verifyNode';
  workflowId: string;
  input: { node: string; by: string; profile?: string; reason?: string; params?: Record<string, string> };
  origin?: Origin;
}

/** What is to be done about one event. */
export interface EventPlan {
  lane: EventCategory;
  answer: HandledEvent;
  /** The trigger's answer before this one. */
  previous?: HandledEvent;
  /** The claim. It is good for this version of the Node alone. */
  change: NodeChange;
  resourceVersion: string;
  start?: RunToStart;
  /** For the Node's events and the log. A warning calls for a person. */
  news: { reason: string; message: string; warning: boolean };
}

export interface ClaimContext {
  now: number;
  /** The run ID of the `answerTrigger`. */
  token: string;
  stamp: (by: string) => string;
}

const takeOverHint = (node: string): string => `haulout maintain ${node} --take-over --reason REASON`;

const nameOf = ({ trigger }: AssessedEvent): string => `trigger:${trigger.name}`;

function startOf(node: string, finding: AssessedEvent, token: string): RunToStart {
  const { category: lane, trigger, what } = finding;
  const workflow = lane === 'join' ? 'verifyNode' : 'maintainNode';
  const workflowId = `${workflow}-${node.slice(0, 150)}-${token.slice(-8)}`;
  const input = { node, by: nameOf(finding), profile: finding.profile ?? trigger.profile };
  if (lane === 'join') return { workflow, workflowId, input };
  const origin: Origin = { slot: lane === 'fault' ? 'before-drain' : 'before-hold', trigger: trigger.name };
  return { workflow, workflowId, origin, input: { ...input, reason: what, params: trigger.params } };
}

/** The first event of this lane that is due, and what to do about it. */
export function planEvent(
  node: KubeNode,
  lane: EventCategory,
  policy: TriggerPolicy,
  moment: ClaimContext,
): EventPlan | undefined {
  const { now, token } = moment;
  const due = assessEvents(node, policy, now).filter((finding) => finding.category === lane && isDue(finding));
  const [finding] = due;
  if (!finding) return undefined;
  const { name, resourceVersion } = node.metadata;
  const { what, why } = finding;
  const trigger = finding.trigger.name;
  const scene = triggerContextOf(node, policy, now);
  // One run answers all that its trigger sees on the node.
  const since = Math.max(...due.filter((each) => each.trigger.name === trigger).map((each) => each.since ?? now));
  const order = (more: Partial<HandledEvent>, attempts: string[], change?: NodeChange): Omit<EventPlan, 'news'> => {
    const answer = { trigger, since: isoTime(since), at: isoTime(now), what, token, ...more };
    const ledger = withHandled({ ...scene.history, attempts }, trigger, answer);
    const previous = lastHandled(scene.history, trigger);
    return { lane, answer, previous, resourceVersion, change: combineChanges(change, historyChange(ledger)) };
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
      lane === 'fault' ? [...attempts, isoTime(now)] : attempts,
      lane === 'request' ? { annotations: { [ANNOTATIONS.request]: null } } : undefined,
    ),
    start,
    news: { reason: 'Triggered', message, warning: false },
  };
}

export const isClaimed = (node: KubeNode, { answer }: EventPlan): boolean =>
  lastHandled(readTriggerHistory(node), answer.trigger)?.token === answer.token;

/** A repeat, however late, finds its version of the Node gone. */
export const decideClaim = (node: KubeNode, order: EventPlan): NodeChange | undefined =>
  node.metadata.resourceVersion === order.resourceVersion ? order.change : undefined;

export function decideClose(node: KubeNode, order: EventPlan, outcome: string): NodeChange | undefined {
  if (!isClaimed(node, order)) return undefined;
  const { answer } = order;
  return historyChange(
    withHandled(readTriggerHistory(node), answer.trigger, { ...answer, outcome: outcome.slice(0, 300) }),
  );
}

/** A faulty node must take no more pods, whatever is wrong with its run. Only the write that closes the event holds. */
export function decideFailure(
  node: KubeNode,
  order: EventPlan,
  { outcome, prefix, stamp }: { outcome: string; prefix: string; stamp: string },
): NodeChange | undefined {
  const close = decideClose(node, order, outcome);
  if (!close || lastHandled(readTriggerHistory(node), order.answer.trigger)?.outcome !== undefined) return undefined;
  const hold = { stamp, reason: `${order.answer.what}, and its run could not begin` };
  return order.lane === 'fault' && !nodeIsTaken({ category: order.lane }, { node, prefix })
    ? combineChanges(close, holdChange(node, prefix, hold))
    : close;
}

/** What a person does about a run that could not begin, given the node as that left it. */
export function adviceAfterFailure(node: KubeNode, { lane }: EventPlan, prefix: string): string {
  const { name } = node.metadata;
  return lane === 'fault' && readGate(node, prefix).hold
    ? `${name} is held. Once that is cured: ${takeOverHint(name)}`
    : `Once that is cured: haulout triggers reset ${name}`;
}

/** Someone else took the node before the run could, so the event waits again. A newer request stands. */
export function decideUnclaim(node: KubeNode, order: EventPlan): NodeChange | undefined {
  if (!isClaimed(node, order)) return undefined;
  const { lane, answer, previous, start } = order;
  const ledger = withHandled(readTriggerHistory(node), answer.trigger, previous);
  const request = annotation(node, ANNOTATIONS.request) ?? start?.input.profile ?? null;
  return combineChanges(
    historyChange({ ...ledger, attempts: ledger.attempts.filter((at) => lane !== 'fault' || at !== answer.at) }),
    lane === 'request' ? { annotations: { [ANNOTATIONS.request]: request } } : undefined,
  );
}

/** The triggers whose declared taint a new node has. That must be noted, since the taint's owner will remove it. */
export function taintsToRecord(node: KubeNode, policy: TriggerPolicy, now: number): string[] {
  return triggersFor(node, policy).flatMap(({ name, when: { missingTaint } }) => {
    const scene = missingTaint && triggerContextOf(node, policy, now);
    return scene && !lastHandled(scene.history, name) && hasExpectedTaint(missingTaint, scene) ? [name] : [];
  });
}

export function decideRecordTaints(node: KubeNode, triggers: string[], now: number): NodeChange | undefined {
  const ledger = readTriggerHistory(node);
  const note = { since: isoTime(createdAt(node)), at: isoTime(now), what: 'it joined with its taint' };
  const open = triggers.filter((trigger) => !lastHandled(ledger, trigger));
  if (open.length === 0) return undefined;
  return historyChange(open.reduce((all, trigger) => withHandled(all, trigger, { trigger, ...note }), ledger));
}

/** A fresh start: no attempts, no cool-downs and no alerts. What is still wrong is an event again. */
export function decideResetHistory(node: KubeNode, policy: TriggerPolicy): NodeChange | undefined {
  if (annotation(node, ANNOTATIONS.triggers) === undefined) return undefined;
  const joins = triggersFor(node, policy).flatMap(({ name, when }) => (when.missingTaint ? name : []));
  const answers = readTriggerHistory(node).answers.filter(({ trigger }) => joins.includes(trigger));
  return historyChange({ answers, attempts: [], alerts: [] });
}
