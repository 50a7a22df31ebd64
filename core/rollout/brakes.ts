// What keeps a rollout from starting any node. The nodes in flight always finish.
import * as z from 'zod';
import type { Blocker } from '../base/blockers.js';
import { text } from '../base/input/fields.js';
import { isoTime } from '../base/text.js';
import type { QueryResult } from '../checks/prometheus.js';
import { nextOpening, type Window } from './windows.js';

/** These fire all the time, by design. */
const ALWAYS_FIRING = ['Watchdog', 'InfoInhibitor'];

export const alertsSchema = z.strictObject({
  match: z
    .record(z.string().regex(/^[a-zA-Z_]\w{0,99}$/, 'must be the name of a Prometheus label'), text(500))
    .optional()
    .describe('Only alerts with these labels, such as `severity: critical`. Default: all.'),
  ignore: z
    .array(text(200))
    .max(100)
    .optional()
    .describe(`Names of alerts that do not count, beside ${ALWAYS_FIRING.join(' and ')}. Default: none.`),
});

export type Alerts = z.output<typeof alertsSchema>;

/** A JSON string is a PromQL string too. */
export function alertsQuery({ match = {}, ignore = [] }: Alerts): string {
  const matchers = [
    'alertstate="firing"',
    ...Object.entries(match).map(([label, value]) => `${label}=${JSON.stringify(value)}`),
    ...[...ALWAYS_FIRING, ...ignore].map((name) => `alertname!=${JSON.stringify(name)}`),
  ];
  return `sort_desc(count by (alertname) (ALERTS{${matchers.join(',')}}))`;
}

const brake = (type: string, object: string, message: string, fix: string, needsDecision = false): Blocker[] => [
  { type, object, message, fix, needsDecision },
];

export function alertBrakes(seen: QueryResult): Blocker[] {
  if (seen.state === 'false') return [];
  if (seen.state !== 'holds') {
    return brake('PrometheusSilent', 'prometheus', seen.why, 'The rollout goes on once Prometheus answers.');
  }
  const fix =
    'The rollout goes on once it stops firing. To disregard it, start again with it in rollout.alerts.ignore.';
  const names = seen.series.map(({ labels }) => labels.alertname ?? 'an alert with no name');
  return names.toSorted().flatMap((name) => brake('AlertFiring', name, 'it is firing', fix));
}

export function windowBrakes(windows: Window[], now: number): Blocker[] {
  const opens = nextOpening(windows, now);
  if (opens === now) return [];
  const message = `no window is open until ${isoTime(opens).replace(':00.000', '')}`;
  return brake('WindowClosed', 'rollout.windows', message, 'The rollout goes on then.');
}

/** Each node's run reads the settings for itself, so an edit would reach nodes with no canary before it. */
export const profileBrakes = (name: string): Blocker[] =>
  brake(
    'ProfileChanged',
    name,
    'the profile or a command is no longer the one that the rollout began with',
    'Put it back as it was, or stop the rollout and start another.',
    true,
  );
