import { type Blocker, groupBlockers } from '../../core/base/blockers.js';
import { fingerprint } from '../../core/base/fingerprint.js';
import { planIsolation } from '../../core/isolation/plan.js';
import { isolationBlockers, type IsolationSummary } from '../../core/isolation/status.js';
import { Watches } from '../clients/kubernetes/watches.js';
import type { ActivityContext } from '../runtime/context.js';
import { watchIsolation } from './snapshot.js';
import { PolicyWriter } from './writer.js';

export interface IsolationReport extends IsolationSummary {
  blockers: Blocker[];
}

/** How many blockers of each type are reported, so that a report stays small in any cluster. */
const MAX_LISTED = 50;
/** The activity returns after this long even with no change, so that an edit of the settings takes effect. */
const MAX_WATCH_MS = 300_000;
/** It returns sooner if it may not read the Secret, since no watch shows when a permission is granted. */
const UNREADABLE_WATCH_MS = 5000;
/** How often progress is reported while many policies are being written. */
const PROGRESS_MS = 5000;
/** Each call lists the cluster afresh, so a change that nobody waits for is held back for this many listings' time. */
const QUIET_FACTOR = 20;

const settingFingerprint = ({ state, podCidrs, problem }: Partial<IsolationSummary>): string =>
  fingerprint([state, podCidrs, problem]);

function reportOf(summary: IsolationSummary, refused: Blocker[]): IsolationReport {
  const blockers = groupBlockers([...isolationBlockers(summary), ...refused], MAX_LISTED).flatMap(({ shown }) => shown);
  return { ...summary, foreign: summary.foreign.slice(0, MAX_LISTED), blockers };
}

/** Returns the UID of the worker's cluster, which the reconciler then stays with. */
export const pinCluster = ({ cluster }: ActivityContext): Promise<string> => Promise.resolve(cluster);

/** Keeps the NetworkPolicies as the setting wants them, and returns once its report differs from `known`. */
export function reconcileIsolation(
  { api, settings }: ActivityContext,
  { known }: { known?: IsolationReport },
): Promise<IsolationReport> {
  return Watches.during(api, async (watches) => {
    const began = Date.now();
    const snapshot = await watchIsolation(watches, await settings());
    const quietUntil = Date.now() + Math.min(Math.max((Date.now() - began) * QUIET_FACTOR, 1000), 30_000);
    let writing: { setting: string; writer: PolicyWriter } | undefined;
    let changedSince = Infinity;
    for (;;) {
      const { writes, summary } = planIsolation(snapshot());
      const setting = settingFingerprint(summary);
      // What was refused under one setting says nothing about the next.
      if (writing?.setting !== setting) writing = { setting, writer: new PolicyWriter(watches.api) };
      const { refused, wakeAt } = await writing.writer.writeNext(writes);
      const report = reportOf(summary, refused);
      changedSince =
        known && fingerprint(report) === fingerprint(known) ? Infinity : Math.min(changedSince, Date.now());
      const stillWriting = writes.length > refused.length;
      // Whoever changed the setting is waiting for it to be carried out, so that is reported at once.
      const awaited = !known || settingFingerprint(known) !== setting || (known.pending > 0 && writes.length === 0);
      const reportAt = Math.min(
        Math.max(changedSince + (stillWriting ? PROGRESS_MS : 0), awaited ? 0 : quietUntil),
        began + (summary.state === 'unreadable' ? UNREADABLE_WATCH_MS : MAX_WATCH_MS),
      );
      if (Date.now() >= reportAt) return report;
      await watches.changed(Math.min(wakeAt, reportAt));
    }
  });
}
