import type { NodeStatus } from '../../client/node-status.js';
import { oneLine } from '../../core/base/escape.js';
import { describeDigest } from '../../core/gate/digest.js';
import { describeStamp } from '../../core/gate/stamp.js';
import { describeHold } from '../../core/gate/state.js';
import { blockersText, type Hints, waitLines } from './hints.js';
import { joinLines, table } from './table.js';

function gateText({ held, hold, release }: NodeStatus): string {
  if (held) return hold ? `held by ${describeHold(hold)}` : 'held, with no record of who or why';
  return release ? `verified by ${describeStamp(release.stamp)}` : 'not held';
}

export function nodeText(status: NodeStatus, hints: Hints): string {
  const { node, run, digest } = status;
  const gate = `${node} is ${oneLine(gateText(status))}${status.cordoned ? ', and cordoned' : ''}.`;
  const last = digest && `The last run to finish, ${oneLine(describeDigest(digest))}.`;
  if (!run) return joinLines(gate, 'No run is working on it.', last);
  return joinLines(
    gate,
    `The run ${oneLine(run.workflowId)} is in the phase ${run.phase}${run.since ? `, since ${run.since}` : ''}.`,
    run.problem,
    run.waiting.flatMap((wait) => waitLines(wait, node, hints)),
    blockersText({ ...run, node }, hints),
    run.ignored.map(({ signal, reason, at }) => oneLine(`Ignored ${signal} at ${at}: ${reason}`)),
  );
}

export function nodesText(all: NodeStatus[]): string {
  const row = (status: NodeStatus): string[] => {
    const { node, cordoned, run } = status;
    const blockers = [...new Set(run?.blockers.map(({ type }) => type))].join(',');
    return [node, cordoned ? 'yes' : 'no', run?.phase ?? '-', blockers || '-', gateText(status)];
  };
  const problems = new Set(all.flatMap(({ run }) => run?.problem ?? []));
  return joinLines(table([['NODE', 'CORDONED', 'RUN', 'BLOCKERS', 'GATE'], ...all.map(row)]), ...problems);
}
