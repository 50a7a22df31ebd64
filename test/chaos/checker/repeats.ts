// 4. Every activity can run twice, and late.
import { type Rule, where } from './evidence.js';
import { restores } from './holds.js';
import { RUN_LABEL } from './log.js';
import { takesLock } from './nodes.js';

export const repeats: Rule = function* (evidence) {
  const { workerChanges, jobStarts, journal } = evidence;
  for (const change of workerChanges) {
    const { name, before, after, earlier, to } = change;
    if (after.step < before.step) yield `the step of ${where(change)} fell from ${before.step} to ${after.step}`;
    const comesBack =
      after.hold && after.hold !== before.hold && earlier.some((each) => each.after.hold === after.hold);
    if (comesBack && !restores(evidence, change)) yield `${where(change)} got an old hold again`;

    if (takesLock(change)) {
      if (earlier.some((each) => each.after.lock === after.lock)) yield `${where(change)} was locked twice by one run`;
      if (evidence.run(before.lock)?.closedAt > to) yield `${where(change)} was taken from a run that was open`;
    } else if (!before.lock) {
      const holdOrRelease =
        evidence.runNamedBy('holdNode', name, after.hold) ?? evidence.runNamedBy('releaseNode', name, after.verified);
      if (!holdOrRelease) yield `${where(change)} was written with no lock`;
    }
  }

  const started = new Map<string, string>();
  for (const write of jobStarts) {
    const { metadata, spec } = write.stored;
    const step = `${metadata.labels[RUN_LABEL]} ${spec.template.spec.containers[0].command}`;
    if ((started.get(step) ?? metadata.uid) !== metadata.uid) yield `the Job ${where(write)} ran a step again`;
    started.set(step, metadata.uid);
  }

  for (const node of new Set(journal.calls.map((call) => call.node))) {
    const calls = journal.calls.filter((call) => call.node === node);
    const wanted = journal.runs.filter((run) => run.node === node && run.workflow === 'maintainNode' && !run.retryOf);
    if (calls.length > wanted.length) yield `${node} got ${calls.length} calls, where ${wanted.length} were asked for`;
  }
};
