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

/** Of each kind of trouble, so that a report stays small in any cluster. */
const LISTED = 50;
/** A pass ends after this long even with no news, so that an edit of the worker's settings takes effect. */
const LONGEST_PASS_MS = 300_000;
/** No watch tells when a permission is granted. */
const UNREADABLE_PASS_MS = 5000;
/** How often a long sweep reports its progress. */
const PROGRESS_MS = 5000;
/** Each pass lists the cluster afresh, so one that ends for a mere count lasts this many times its listing. */
const QUIET_FACTOR = 20;

const settingIn = ({ state, podCidrs, problem }: Partial<IsolationSummary>): string =>
  fingerprint([state, podCidrs, problem]);

function reportOf(survey: IsolationSummary, refused: Blocker[]): IsolationReport {
  const blockers = groupBlockers([...isolationBlockers(survey), ...refused], LISTED).flatMap(({ shown }) => shown);
  return { ...survey, foreign: survey.foreign.slice(0, LISTED), blockers };
}

/** Gives the cluster for a reconciler to pin. */
export const pinCluster = ({ cluster }: ActivityContext): Promise<string> => Promise.resolve(cluster);

/** One pass: keeps the policies as the setting wants them, until it has something to report other than `known`. */
export function reconcileIsolation(
  { api, settings }: ActivityContext,
  { known }: { known?: IsolationReport },
): Promise<IsolationReport> {
  return Watches.during(api, async (watches) => {
    const began = Date.now();
    const view = await watchIsolation(watches, await settings());
    const quietUntil = Date.now() + Math.min(Math.max((Date.now() - began) * QUIET_FACTOR, 1000), 30_000);
    let writing: { setting: string; writer: PolicyWriter } | undefined;
    let newsSince = Infinity;
    for (;;) {
      const { writes, survey } = planIsolation(view());
      const setting = settingIn(survey);
      // What was refused under one setting says nothing about the next.
      if (writing?.setting !== setting) writing = { setting, writer: new PolicyWriter(watches.api) };
      const { refused, wakeAt } = await writing.writer.writeNext(writes);
      const report = reportOf(survey, refused);
      newsSince = known && fingerprint(report) === fingerprint(known) ? Infinity : Math.min(newsSince, Date.now());
      const sweeping = writes.length > refused.length;
      // Whoever changed the setting is waiting to hear that it is carried out.
      const awaited = !known || settingIn(known) !== setting || (known.pending > 0 && writes.length === 0);
      const reportAt = Math.min(
        Math.max(newsSince + (sweeping ? PROGRESS_MS : 0), awaited ? 0 : quietUntil),
        began + (survey.state === 'unreadable' ? UNREADABLE_PASS_MS : LONGEST_PASS_MS),
      );
      if (Date.now() >= reportAt) return report;
      await watches.changed(Math.min(wakeAt, reportAt));
    }
  });
}
