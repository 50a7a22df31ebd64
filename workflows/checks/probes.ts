// The checks that run pods: `job`, `runtimeClass` and `volume`.
import type { ProbeProgress } from '../../activities/checks/probe.js';
import type { Check } from '../../core/checks/index.js';
import { causeResult } from '../../core/checks/probe-cause.js';
import { probesOf } from '../../core/checks/probe-environment.js';
import type { ProbePlan } from '../../core/checks/probe.js';
import type { CheckResult } from '../../core/checks/result.js';
import type { CheckRunner } from './index.js';
import type { Trial } from './trial.js';

async function runProbe({ run, site }: Trial, { template, startTimeout }: ProbePlan, id: string): Promise<CheckResult> {
  run.willLeave('probes');
  const probe = await run.write('Start a burn-in Job', (a) => a.startProbe({ ...run.claim, id, site, template }));
  if ('cause' in probe) return causeResult(probe);
  let progress: ProbeProgress = {};
  const { result } = await run.watching(`the Job ${probe.namespace}/${probe.name} to finish`, (watch) =>
    watch.follow(
      { summary: 'Wait for a burn-in Job' },
      (a, pass) => a.awaitProbe({ ...run.claim, ...pass, ...progress, probe, startTimeout }),
      ({ outcome }) => void (progress = outcome),
    ),
  );
  return result as CheckResult;
}

/** One pod after another. The first that does not pass decides. */
async function runProbes(trial: Trial, check: Check, id: string): Promise<CheckResult> {
  await trial.prepared();
  const results: CheckResult[] = [];
  for (const [index, plan] of probesOf(check, trial.site, trial.checks).entries()) {
    const { subject } = plan;
    const { outcome, message, evidence } = await runProbe(trial, plan, `${id}-${index}`);
    const result = {
      outcome,
      message: subject ? `${subject}: ${message}` : message,
      evidence: { subject, ...evidence },
    };
    if (outcome !== 'passed') return result;
    results.push(result);
  }
  trial.probing--;
  // Another check may wait for days yet, and needs no borrowed level.
  if (trial.probing === 0 && trial.site.level) await trial.run.clearLeftovers();
  const evidence = results.length > 1 ? { probes: results.map((each) => each.evidence) } : results[0]?.evidence;
  return { outcome: 'passed', message: results.map(({ message }) => message).join(' '), evidence };
}

export const probing = <Kind extends 'job' | 'runtimeClass' | 'volume'>(kind: Kind): CheckRunner<Kind> => ({
  run: (trial, options, id) => runProbes(trial, { [kind]: options }, id),
});
