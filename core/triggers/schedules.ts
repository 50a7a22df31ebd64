// Recurring rollouts: the Temporal Schedules that the settings ask for, and whether a rollout starts when one fires.
import * as z from 'zod';
import { durationMs } from '../base/duration.js';
import { clusterId, shortName } from '../base/input/fields.js';
import { isoTime } from '../base/text.js';
import { triggerUser } from '../gate/stamp.js';
import type { RolloutOptions } from '../rollout/options.js';
import { type BreakerStatus, describeBreaker } from './breaker.js';
import type { TriggerPolicy } from './events.js';
import { type Trigger, triggersOf } from './settings.js';

const REASON_LENGTH = 1900;

export const scheduledInput = z.strictObject({ trigger: shortName, cluster: clusterId });

export interface WantedSchedule {
  trigger: string;
  cron: string;
  timeZone: string;
}

export const scheduleId = (taskQueue: string, trigger: string): string => `haulout-${taskQueue}-${trigger}`;

export const wantedSchedules = (policy: TriggerPolicy): WantedSchedule[] =>
  triggersOf(policy).flatMap(({ name, when: { schedule } }) =>
    schedule ? [{ trigger: name, cron: schedule.cron, timeZone: schedule.timeZone }] : [],
  );

/** The input of the rollout that a Schedule starts. */
interface ScheduledInput extends Pick<Trigger, 'selector' | 'profile' | 'params'> {
  rollout?: RolloutOptions;
  reason: string;
  by: string;
}

/** The rollout to start, or why none starts. `alarming` says that somebody expects it, and must be notified. */
export type ScheduledPlan = { input: ScheduledInput } | { skipped: string; alarming: boolean };

/** Decides what happens when the Schedule of the trigger `name` fires. */
export function planScheduledRollout(
  name: string,
  policy: TriggerPolicy,
  { breaker, lastStartedAt, now }: { breaker: BreakerStatus; lastStartedAt?: string; now: number },
): ScheduledPlan {
  const {
    when,
    selector,
    profile,
    params,
    coolDown = '0',
  } = triggersOf(policy).find((each) => each.name === name) ?? {};
  if (!when?.schedule) return { skipped: "The worker's settings have no such schedule.", alarming: true };
  const until = Date.parse(lastStartedAt ?? '') + durationMs(coolDown);
  if (now < until) return { skipped: `The trigger cools down until ${isoTime(until)}.`, alarming: false };
  if (breaker.open) return { skipped: describeBreaker(breaker), alarming: true };
  const { rollout, reason = `the schedule ${name}` } = when.schedule;
  // With a reason of its own, each rollout leaves alone the nodes that an earlier one left held for a person.
  const dated = `${reason.slice(0, REASON_LENGTH)} (${isoTime(now)})`;
  return { input: { selector, profile, params, rollout, reason: dated, by: triggerUser(name) } };
}
