// Recurring rollouts: the Schedules that the settings ask for, and whether a turn of one goes ahead.
import * as z from 'zod';
import { durationMs } from '../input/duration.js';
import { shortName } from '../input/fields.js';
import type { RolloutInput } from '../rollout/input.js';
import { nodeFields } from '../run/inputs.js';
import { iso } from '../text/time.js';
import { triggerBy } from '../run/origin.js';
import { type BreakerStatus, describeBreaker } from './breaker.js';
import { triggersOf } from './settings.js';
import type { Policy } from './sight.js';

const REASON_LENGTH = 1900;

export const scheduledInput = z.strictObject({ trigger: shortName, cluster: nodeFields.cluster });

export interface WantedSchedule {
  trigger: string;
  cron: string;
  timeZone: string;
}

export const scheduleId = (taskQueue: string, trigger: string): string => `haulout-${taskQueue}-${trigger}`;

export const wantedSchedules = (policy: Policy): WantedSchedule[] =>
  triggersOf(policy).flatMap(({ name, when: { schedule } }) =>
    schedule ? [{ trigger: name, cron: schedule.cron, timeZone: schedule.timeZone }] : [],
  );

/** `alarming` is for a turn that somebody expects, and will not get. */
export type Turn = { input: RolloutInput } | { skipped: string; alarming: boolean };

export function planTurn(
  name: string,
  policy: Policy,
  { breaker, lastStartedAt, now }: { breaker: BreakerStatus; lastStartedAt?: string; now: number },
): Turn {
  const {
    when,
    selector,
    profile,
    params,
    coolDown = '0',
  } = triggersOf(policy).find((each) => each.name === name) ?? {};
  if (!when?.schedule) return { skipped: "The worker's settings have no such schedule.", alarming: true };
  const until = Date.parse(lastStartedAt ?? '') + durationMs(coolDown);
  if (now < until) return { skipped: `The trigger cools down until ${iso(until)}.`, alarming: false };
  if (breaker.open) return { skipped: describeBreaker(breaker), alarming: true };
  const { rollout, reason = `the schedule ${name}` } = when.schedule;
  // With a reason of its own, a turn leaves alone the nodes that an earlier one left held for a person.
  const dated = `${reason.slice(0, REASON_LENGTH)} (${iso(now)})`;
  return { input: { selector, profile, params, rollout, reason: dated, by: triggerBy(name) } };
}
