// A brake is a blocker of a whole rollout: a closed window, a firing alert or an edited profile. While there is one, no
// node starts. The nodes in flight always finish.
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

/** The PromQL query for the firing alerts that count. Values are quoted as JSON, which PromQL reads too. */
export function alertsQuery({ match = {}, ignore = [] }: z.output<typeof alertsSchema>): string {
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

/** One brake for each alert that the query found, or one for a Prometheus that gave no usable answer. */
export function alertBrakes(result: QueryResult): Blocker[] {
  if (result.state === 'false') return [];
  if (result.state !== 'holds') {
    return brake('PrometheusSilent', 'prometheus', result.why, 'The rollout goes on once Prometheus answers.');
  }
  const fix =
    'The rollout goes on once it stops firing. To disregard it, start again with it in rollout.alerts.ignore.';
  const names = result.series.map(({ labels }) => labels.alertname ?? 'an alert with no name');
  return names.toSorted().flatMap((name) => brake('AlertFiring', name, 'it is firing', fix));
}

/** A brake while no maintenance window is open. */
export function windowBrakes(windows: Window[], now: number): Blocker[] {
  const opens = nextOpening(windows, now);
  if (opens === now) return [];
  const message = `no window is open until ${isoTime(opens).replace(':00.000', '')}`;
  return brake('WindowClosed', 'rollout.windows', message, 'The rollout goes on then.');
}

/** The brake for an edited profile. Each node's run reads the settings anew, so the edit would get no canary. */
export const profileBrakes = (name: string): Blocker[] =>
  brake(
    'ProfileChanged',
    name,
    'the profile or a command is no longer the one that the rollout began with',
    'Put it back as it was, or stop the rollout and start another.',
    true,
  );
