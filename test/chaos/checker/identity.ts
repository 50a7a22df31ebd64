// 3. Identity is a UID, never a name.
import { type Rule, uidOf, where } from './evidence.js';
import { lockIn } from './nodes.js';

export const identity: Rule = function* ({ log, changes, workerChanges, removals }) {
  for (const removal of removals) if (!uidOf(removal)) yield `the pod ${where(removal)} was removed by its name alone`;
  for (const change of workerChanges) {
    if (!change.request.metadata?.resourceVersion) yield `${where(change)} was written whatever its version`;
  }

  // A refused write also shows which Node the run took for its own.
  const uids = new Map(changes.map(({ after }) => [after.resourceVersion, after.uid]));
  const uidByRun = new Map<string, string>();
  for (const write of log.filter(({ byWorker, resource }) => byWorker && resource === 'nodes')) {
    const { annotations, resourceVersion } = write.request?.metadata ?? {};
    const runId = lockIn(annotations);
    const uid = uids.get(resourceVersion);
    if (!runId || !uid) continue;
    if ((uidByRun.get(runId) ?? uid) !== uid) yield `${where(write)} is another Node than the run ${runId} began on`;
    uidByRun.set(runId, uid);
  }
};
