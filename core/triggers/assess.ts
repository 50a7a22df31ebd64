// Whether each event on a node is to be answered now, and if not, why not.
import { durationMs } from '../base/duration.js';
import type { KubeNode } from '../base/kubernetes/objects.js';
import { isoTime } from '../base/text.js';
import { readDigest } from '../gate/digest.js';
import { readLock } from '../gate/lock.js';
import { describeHold, readGate } from '../gate/state.js';
import { eventsOf, triggerContextOf, type TriggerEvent, type TriggerPolicy } from './events.js';
import { lastHandled } from './history.js';
import type { TriggerContext } from './kind.js';
import { TRIGGER_DEFAULTS } from './settings.js';

export interface Assessment {
  /** `exhausted` is due too, but gets a hold and no run. */
  state: 'due' | 'exhausted' | 'answered' | 'refused' | 'busy' | 'held' | 'young' | 'cooling';
  why: string;
  /** When this changes by itself, in epoch milliseconds. */
  until?: number;
}

export type AssessedEvent = TriggerEvent & Assessment;

export const isDue = ({ state }: Assessment): boolean => state === 'due' || state === 'exhausted';

export function recentAttempts({ history: ledger, now }: TriggerContext, { triggers }: TriggerPolicy): string[] {
  const within = durationMs(triggers?.attempts?.within ?? TRIGGER_DEFAULTS.attemptsWithin);
  return ledger.attempts.filter((at) => now - Date.parse(at) < within);
}

type Rule = (event: TriggerEvent, scene: TriggerContext, policy: TriggerPolicy) => Assessment | undefined;

const answered: Rule = ({ trigger, since }, { history: ledger }) => {
  const answer = lastHandled(ledger, trigger.name);
  if (!answer || since === undefined || since > Date.parse(answer.since)) return undefined;
  return { state: 'answered', why: `it was answered at ${answer.at}` };
};

const refused: Rule = ({ refusal }) => (refusal === undefined ? undefined : { state: 'refused', why: refusal });

/** A cordon counts: whoever set it may be rebooting the machine, or have its lid off. */
export function nodeIsTaken(
  { category: lane }: Pick<AssessedEvent, 'category'>,
  { node, prefix }: Pick<TriggerContext, 'node' | 'prefix'>,
): Assessment | undefined {
  if (lane === 'warning') return undefined;
  const lock = readLock(node);
  if (lock) return { state: 'busy', why: `the run ${lock.workflowId} has the node` };
  if (lane === 'join') return undefined;
  const { hold, taints, cordoned } = readGate(node, prefix);
  if (hold) return { state: 'held', why: `the node is held by ${describeHold(hold)}` };
  if (taints.length > 0) return { state: 'held', why: "the node has the gate's taint" };
  return cordoned ? { state: 'held', why: 'the node is cordoned' } : undefined;
}

/** A run's own work may be the cause of a fault that began before the run ended, so its time starts only then. */
const young: Rule = ({ category: lane, since = 0, forMs = 0, lagMs = 0 }, { node, now }) => {
  if (lane !== 'fault') return undefined;
  const runEnded = Date.parse(readDigest(node)?.phases.at(-1)?.startedAt ?? '');
  const until = since < runEnded ? runEnded + forMs + lagMs : since + forMs;
  return now < until ? { state: 'young', why: `it must last until ${isoTime(until)}`, until } : undefined;
};

const exhausted: Rule = ({ category: lane }, scene, policy) => {
  const { max = TRIGGER_DEFAULTS.attempts, within = TRIGGER_DEFAULTS.attemptsWithin } = policy.triggers?.attempts ?? {};
  const { length } = recentAttempts(scene, policy);
  if (lane !== 'fault' || length < max) return undefined;
  return { state: 'exhausted', why: `no attempts are left (${length} of ${max} within ${within})` };
};

const cooling: Rule = ({ trigger, category: lane }, { history: ledger, now }) => {
  const last = lastHandled(ledger, trigger.name);
  const coolDown = trigger.coolDown ?? (lane === 'fault' ? TRIGGER_DEFAULTS.faultCoolDown : '0');
  if (!last?.run || durationMs(coolDown) === 0) return undefined;
  const until = Date.parse(last.at) + durationMs(coolDown);
  return now < until ? { state: 'cooling', why: `the trigger cools down until ${isoTime(until)}`, until } : undefined;
};

/** The first that has a verdict decides. */
const RULES = [answered, refused, nodeIsTaken, young, exhausted, cooling];

function judge(event: TriggerEvent, scene: TriggerContext, policy: TriggerPolicy): Assessment {
  for (const rule of RULES) {
    const verdict = rule(event, scene, policy);
    if (verdict) return verdict;
  }
  return { state: 'due', why: 'it is about to be answered' };
}

export function assessEvents(node: KubeNode, policy: TriggerPolicy, now: number): AssessedEvent[] {
  const scene = triggerContextOf(node, policy, now);
  const events = eventsOf(scene, policy);
  // A node has one request, so it belongs to the first trigger that allows it.
  const requests = events.filter(({ category: lane }) => lane === 'request');
  const request = requests.find(({ refusal }) => refusal === undefined) ?? requests[0];
  return events
    .filter((event) => event.category !== 'request' || event === request)
    .map((event) => ({ ...event, ...judge(event, scene, policy) }));
}
