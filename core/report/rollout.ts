import { causeText, describeCounts, progressLine, type RolloutStatus } from '../rollout/status.js';
import { blockerTable, ignoredTable, lasted, presentPairs, type Report, tableIfAny } from './report.js';

/** The report of a rollout. Its timeline has a bar for each node, where a run's has one for each phase. */
export function reportOfRollout(status: RolloutStatus): Report {
  const { workflowId, by, reason, startedAt, endedAt, nodes } = status;
  const spans = nodes.flatMap(({ node, state, startedAt: from, endedAt: to }) =>
    from && state !== 'blocked' ? [{ name: node, outcome: state, startedAt: from, endedAt: to }] : [],
  );
  const causes = (title: string, wanted: string): Report['tables'] =>
    tableIfAny(
      title,
      ['Node', 'Why'],
      nodes.flatMap(({ node, state, cause }) => (state === wanted && cause ? [[node, causeText(cause)]] : [])),
    );
  const decisions = status.turns.map(({ what, at, by: who = 'the rollout itself', note = '' }) => [
    what,
    who,
    at,
    note,
  ]);
  return {
    isRollout: true,
    node: 'Rollout',
    workflowId,
    by,
    reason,
    endedAt,
    state: status.phase,
    message: status.message ?? progressLine(status),
    about: presentPairs([
      ['Nodes', describeCounts(status.counts)],
      ['Started', startedAt],
      ['Ended', endedAt && `${endedAt}, after ${lasted({ startedAt, endedAt })}`],
      ['Error', status.error?.type],
    ]),
    phases: spans.sort((a, b) => Date.parse(a.startedAt) - Date.parse(b.startedAt)),
    steps: [],
    checks: [],
    tables: [
      ...blockerTable(status.blockers),
      ...causes('Failed', 'failed'),
      ...causes('Blocked', 'blocked'),
      ...causes('Skipped', 'skipped'),
      ...tableIfAny('Decisions', ['Decision', 'By', 'At', 'Note'], decisions),
      ...ignoredTable(status.ignored),
    ],
  };
}
