import * as z from 'zod';
import { duration } from '../base/input/fields.js';
import { samplesOf } from './metrics.js';
import type { CheckResult } from './result.js';

export const selinuxCheck = z
  .strictObject({
    for: duration.optional().describe('Keep comparing for at least this long. Default: until the probe pods end.'),
  })
  .describe("Compares the kubelet's SELinux volume metrics before and after the probe pods. New errors fail it.");

const PREFIX = 'volume_manager_selinux_';

/** One series of the kubelet's SELinux volume counters. */
interface Count {
  /** The name between `volume_manager_selinux_` and `_total`. */
  metric: string;
  accessMode: string;
  plugin?: string;
  count: number;
}

/** The kubelet's SELinux counters at one moment. */
export interface Reading {
  /** When the kubelet started, in seconds. Its counts begin at zero then. */
  startedAt: number;
  counts: Count[];
}

/** How much each counter has grown since the first reading, across restarts of the kubelet. */
export interface Tally {
  last: Reading;
  added: Count[];
  restarts: number;
}

/** Picks the SELinux counters out of the kubelet's metrics. */
export function readSelinux(metrics: string): Reading {
  const counts = samplesOf(metrics, PREFIX).map(({ name, labels, value }) => ({
    metric: name.slice(PREFIX.length).replace(/_total$/, ''),
    accessMode: labels.access_mode ?? 'unknown',
    plugin: labels.volume_plugin,
    count: value,
  }));
  return { startedAt: samplesOf(metrics, 'process_start_time_seconds')[0]?.value ?? 0, counts };
}

const sameSeries = (a: Count, b: Count): boolean =>
  a.metric === b.metric && a.accessMode === b.accessMode && a.plugin === b.plugin;

const countIn = (counts: Count[], series: Count): number => counts.find((each) => sameSeries(each, series))?.count ?? 0;

/** Adds the growth since the last reading to the tally. */
export function addReading({ last, added, restarts }: Tally, next: Reading): Tally {
  // The start time is derived from the boot time, which can shift by a second.
  const restarted =
    Math.abs(next.startedAt - last.startedAt) > 1.5 || last.counts.some((old) => countIn(next.counts, old) < old.count);
  const grown = next.counts.map((series) => ({
    ...series,
    count: countIn(added, series) + series.count - (restarted ? 0 : countIn(last.counts, series)),
  }));
  const gone = added.filter((series) => !grown.some((each) => sameSeries(each, series)));
  return {
    last: next,
    added: [...gone, ...grown].filter(({ count }) => count > 0),
    restarts: restarts + Number(restarted),
  };
}

type Problem = Count & { featureGate: string };

const problemsOf = ({ added }: Tally, kind: 'errors' | 'warnings'): Problem[] =>
  added
    .filter(({ metric }) => metric.endsWith(kind))
    .map((each) => ({
      ...each,
      featureGate: each.accessMode === 'RWOP' ? 'SELinuxMountReadWriteOncePod' : 'SELinuxMount',
    }));

function describeProblems(title: string, found: Problem[]): string[] {
  const describe = ({ count, metric, accessMode, plugin, featureGate }: Problem): string =>
    `${count} ${metric} (${[accessMode, plugin].filter(Boolean).join(', ')}; see the feature gate ${featureGate})`;
  return found.length > 0 ? [`${title}: ${found.map(describe).join(', ')}.`] : [];
}

/** New errors fail the check. It passes only if the kubelet also admitted a volume with an SELinux label. */
export function selinuxResult(tally: Tally): CheckResult {
  const errors = problemsOf(tally, 'errors');
  const warnings = problemsOf(tally, 'warnings');
  const admitted = tally.added.filter(({ metric }) => metric === 'volumes_admitted');
  const total = admitted.reduce((sum, { count }) => sum + count, 0);
  const summary =
    total > 0
      ? `Volumes admitted with an SELinux label: ${total}.`
      : 'The kubelet admitted no volume with an SELinux label: the node has no SELinux, or no such volume was mounted.';
  return {
    outcome: errors.length > 0 ? 'failed' : total > 0 ? 'passed' : 'not-exercised',
    message: [...describeProblems('New errors', errors), ...describeProblems('New warnings', warnings), summary].join(
      ' ',
    ),
    evidence: { admitted, errors, warnings, kubeletRestarts: tally.restarts },
  };
}
