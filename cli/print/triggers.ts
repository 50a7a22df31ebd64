import type { ScheduleStatus } from '../../client/triggers.js';
import { type BreakerStatus, describeBreaker } from '../../core/triggers/breaker.js';
import type { Overview } from '../../core/triggers/overview.js';
import { table, titled } from './table.js';

export interface TriggerStatus extends Overview {
  schedules: ScheduleStatus[];
  /** Null where Temporal does not answer. */
  breaker: BreakerStatus | null;
  /** Why nothing fires at all. */
  problem?: string;
}

const SHOWN = 50;

function listed(title: string, header: string[], rows: string[][]): string[] {
  const more = rows.length > SHOWN ? [`  and ${rows.length - SHOWN} more; --json gives all`] : [];
  return titled(`\n${title}`, rows.length > 0 ? [...table([header, ...rows.slice(0, SHOWN)], '  '), ...more] : []);
}

export function triggersText({ triggers, schedules, events, answers, breaker, problem }: TriggerStatus): string {
  const waiting = events.filter(({ state }) => state !== 'answered');
  const lasting = events.filter(({ state }) => state === 'answered');
  return [
    ...(problem ? [problem] : []),
    ...(breaker ? [describeBreaker(breaker)] : []),
    ...(triggers.length === 0 ? ['These settings have no triggers.'] : []),
    ...listed(
      'Triggers',
      ['NAME', 'WHEN', 'SELECTOR', 'NODES', 'PROFILE'],
      triggers.map(({ name, kind, selector = '-', nodes, profile = '-' }) => [
        name,
        kind,
        selector,
        `${nodes}`,
        profile,
      ]),
    ),
    ...listed(
      'Schedules',
      ['TRIGGER', 'STATE', 'NEXT', 'LAST TURN'],
      schedules.map(({ trigger, state, next = '-', lastTurn = '-' }) => [trigger, state, next, lastTurn]),
    ),
    ...(schedules.some(({ state }) => state === 'missing') ? ["A worker's log says why a Schedule is missing."] : []),
    ...listed(
      'Events that nodes show now',
      ['NODE', 'TRIGGER', 'STATE', 'WHY'],
      [...waiting, ...lasting].map(({ node, trigger, state, what, why }) => [node, trigger, state, `${what}; ${why}`]),
    ),
    ...listed(
      'Last answers',
      ['AT', 'NODE', 'TRIGGER', 'RUN', 'EVENT AND OUTCOME'],
      answers.map(({ at, node, trigger, run = '-', what, outcome }) => {
        return [at, node, trigger, run, outcome ? `${what}; ${outcome}` : what];
      }),
    ),
  ].join('\n');
}
