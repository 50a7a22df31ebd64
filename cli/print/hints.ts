// The commands that answer what a run waits for.
import type { Blocker } from '../../core/run/blockers.js';
import { blockerLines } from '../../core/run/describe.js';
import type { RunStatus, Wait } from '../../core/run/record.js';
import { oneLine, shellWord } from '../../core/text/escape.js';
import type { Connections } from '../connections.js';

export type Hints = Pick<Connections, 'kubectl' | 'sameCluster'>;

export const haulout = (hints: Hints, ...args: string[]): string =>
  ['haulout', ...args, ...hints.sameCluster].map(shellWord).join(' ');

function answers({ send }: Wait, node: string, hints: Hints): string[] {
  if (!send) return [];
  if (send.signal === 'workCompleted') return [haulout(hints, 'work', 'done', node)];
  const flags = ['check', 'token'].flatMap((key) =>
    typeof send.payload[key] === 'string' ? [`--${key}`, send.payload[key]] : [],
  );
  return ['pass', 'fail'].map((verdict) => haulout(hints, 'burn-in', verdict, node, ...flags));
}

export function waitLines(wait: Wait, node: string, hints: Hints): string[] {
  return [`Waiting for ${oneLine(wait.for)}`, ...answers(wait, node, hints).map((command) => `  ${command}`)];
}

export function blockersText(
  {
    node,
    blockers,
    blockerCounts,
  }: Pick<RunStatus, 'node'> & { blockers: Blocker[]; blockerCounts?: Record<string, number> },
  hints: Hints,
  cap?: number,
): string[] {
  const allow = ({ object, type }: Blocker): string =>
    haulout(hints, 'allow', node, '--pod', object, '--blocker', type);
  const cordoned = blockers.some(({ type }) => type === 'ForeignCordon');
  return [
    ...blockerLines(blockers, { quote: oneLine, allow, cap }, blockerCounts),
    ...(cordoned ? [`If that cordon may go: ${hints.kubectl('uncordon', node)}`] : []),
  ];
}
