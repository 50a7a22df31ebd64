// Whether each event on a node is to be answered now, and if not, why not.
import { readLock } from '../gate/lock.js';
import { describeHold, readGate } from '../gate/state.js';
import { durationMs } from '../input/duration.js';
import type { KubeNode } from '../kubernetes/objects.js';
import { readDigest } from '../run/digest.js';
import { iso } from '../text/time.js';
import type { Scene } from './kind.js';
import { answerOf } from './ledger.js';
import { DEFAULTS } from './settings.js';
import { type Event, eventsOf, type Policy, sceneOf } from './sight.js';

export interface Verdict {
  /** `exhausted` is due too, but gets a hold and no run. */
  state: 'due' | 'exhausted' | 'answered' | 'refused' | 'busy' | 'held' | 'young' | 'cooling';
  why: string;
  /** When this changes by itself, in epoch milliseconds. */
  until?: number;
}

export type Finding = Event & Verdict;

export const isDue = ({ state }: Verdict): boolean => state === 'due' || state === 'exhausted';

export function recentAttempts({ ledger, now }: Scene, { triggers }: Policy): string[] {
  const within = durationMs(triggers?.attempts?.within ?? DEFAULTS.attemptsWithin);
  return ledger.attempts.filter((at) => now - Date.parse(at) < within);
}

type Rule = (event: Event, scene: Scene, policy: Policy) => Verdict | undefined;

const answered: Rule = ({ trigger, since }, { ledger }) => {
  const answer = answerOf(ledger, trigger.name);
  if (!answer || since === undefined || since > Date.parse(answer.since)) return undefined;
  return { state: 'answered', why: `it was answered at ${answer.at}` };
};

const refused: Rule = ({ refusal }) => (refusal === undefined ? undefined : { state: 'refused', why: refusal });

/** A cordon counts: whoever set it may be rebooting the machine, or have its lid off. */
export function taken(
  { lane }: Pick<Finding, 'lane'>,
  { node, prefix }: Pick<Scene, 'node' | 'prefix'>,
): Verdict | undefined {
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
const young: Rule = ({ lane, since = 0, forMs = 0, lagMs = 0 }, { node, now }) => {
  if (lane !== 'fault') return undefined;
  const runEnded = Date.parse(readDigest(node)?.phases.at(-1)?.startedAt ?? '');
  const until = since < runEnded ? runEnded + forMs + lagMs : since + forMs;
  return now < until ? { state: 'young', why: `it must last until ${iso(until)}`, until } : undefined;
};

const exhausted: Rule = ({ lane }, scene, policy) => {
  const { max = DEFAULTS.attempts, within = DEFAULTS.attemptsWithin } = policy.triggers?.attempts ?? {};
  const { length } = recentAttempts(scene, policy);
  if (lane !== 'fault' || length < max) return undefined;
  return { state: 'exhausted', why: `no attempts are left (${length} of ${max} within ${within})` };
};

const cooling: Rule = ({ trigger, lane }, { ledger, now }) => {
  const last = answerOf(ledger, trigger.name);
  const coolDown = trigger.coolDown ?? (lane === 'fault' ? DEFAULTS.faultCoolDown : '0');
  if (!last?.run || durationMs(coolDown) === 0) return undefined;
  const until = Date.parse(last.at) + durationMs(coolDown);
  return now < until ? { state: 'cooling', why: `the trigger cools down until ${iso(until)}`, until } : undefined;
};

/** The first that has a verdict decides. */
const RULES = [answered, refused, taken, young, exhausted, cooling];

function judge(event: Event, scene: Scene, policy: Policy): Verdict {
  for (const rule of RULES) {
    const verdict = rule(event, scene, policy);
    if (verdict) return verdict;
  }
  return { state: 'due', why: 'it is about to be answered' };
}

export function assess(node: KubeNode, policy: Policy, now: number): Finding[] {
  const scene = sceneOf(node, policy, now);
  const events = eventsOf(scene, policy);
  // A node has one request, so it belongs to the first trigger that allows it.
  const requests = events.filter(({ lane }) => lane === 'request');
  const request = requests.find(({ refusal }) => refusal === undefined) ?? requests[0];
  return events
    .filter((event) => event.lane !== 'request' || event === request)
    .map((event) => ({ ...event, ...judge(event, scene, policy) }));
}
