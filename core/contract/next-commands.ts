// The arguments of the `haulout` commands that answer what a run waits for.
import type { Blocker } from '../base/blockers.js';
import type { Wait } from './record.js';

export function answerCommands(node: string, send: Wait['send']): string[][] {
  if (!send) return [];
  if (send.signal === 'workCompleted') return [['work', 'done', node]];
  if (send.signal !== 'burnInCompleted') return [];
  const flags = ['check', 'token'].flatMap((key) =>
    typeof send.payload[key] === 'string' ? [`--${key}`, send.payload[key]] : [],
  );
  return ['pass', 'fail'].map((verdict) => ['burn-in', verdict, node, ...flags]);
}

export function allowCommand(node: string, { object, type }: Blocker): string[] {
  return ['allow', node, '--pod', object, '--blocker', type];
}
