// What the triggers did, and what they are waiting with.
import { memberOf } from '../input/fields.js';
import type { KubeNode } from '../kubernetes/objects.js';
import { iso } from '../text/time.js';
import { assess, type Finding, isDue, type Verdict } from './assess.js';
import { type BreakerStatus, isBraked } from './breaker.js';
import { type Answer, readLedger } from './ledger.js';
import { triggersOf } from './settings.js';
import { type Policy, triggersFor } from './sight.js';

export type Standing = Omit<Verdict, 'state'> & { state: Verdict['state'] | 'stopped' };

export interface Overview {
  triggers: { name: string; kind: string; selector?: string; profile?: string; nodes: number }[];
  /** Those that nodes show now. */
  events: { node: string; trigger: string; what: string; since?: string; state: Standing['state']; why: string }[];
  /** The last of each trigger on each node, the latest first. */
  answers: (Omit<Answer, 'token'> & { node: string })[];
}

/** A verdict, with the circuit breaker taken into account. */
export function standingOf(finding: Finding, { open }: BreakerStatus): Standing {
  const { state, why, until, lane } = finding;
  if (!open || !isDue(finding) || !isBraked(lane)) return { state, why, until };
  return { state: 'stopped', why: `the circuit breaker has been open since ${open.at}` };
}

export function overviewOf(nodes: KubeNode[], policy: Policy, breaker: BreakerStatus, now: number): Overview {
  const selected = nodes.flatMap((node) => triggersFor(node, policy).map(({ name }) => name));
  return {
    triggers: triggersOf(policy).map(({ name, when, selector, profile }) => ({
      ...{ name, kind: memberOf(when)[0], selector, profile },
      nodes: selected.filter((each) => each === name).length,
    })),
    events: nodes.flatMap((node) =>
      assess(node, policy, now).map((finding) => {
        const { state, why } = standingOf(finding, breaker);
        const since = finding.since === undefined ? undefined : iso(finding.since);
        return { node: node.metadata.name, trigger: finding.trigger.name, what: finding.what, since, state, why };
      }),
    ),
    answers: nodes
      .flatMap((node) => readLedger(node).answers.map(({ token, ...rest }) => ({ node: node.metadata.name, ...rest })))
      .sort((a, b) => Date.parse(b.at) - Date.parse(a.at)),
  };
}
