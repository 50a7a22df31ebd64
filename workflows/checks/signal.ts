import { UNKNOWN_USER } from '../../core/gate/stamp.js';
import { burnInCompleted } from '../messages.js';
import type { CheckRunner } from './group.js';

/** The `signal` check: waits for the verdict of a person or a test system. */
export const waitForVerdict: CheckRunner<'signal'> = async ({ run }, { name, requireToken }) => {
  const { node, status, inbox } = run;
  const payload = { passed: true, check: name, token: requireToken ? status.burnInToken : undefined };
  const wait = {
    for: `the verdict${name ? ` of the check ${name}` : ''}: passed true or false`,
    send: { signal: burnInCompleted.name, payload },
  };
  const verdict = await status.waitingFor(wait, () =>
    node.whileWatchingHold(() => inbox.waitForVerdict({ name, requireToken })),
  );
  const { passed, by = UNKNOWN_USER, note } = verdict;
  const outcome = passed ? 'passed' : 'failed';
  return { outcome, message: `${by} said that it ${outcome}${note ? `: ${note}` : '.'}`, evidence: { name, by, note } };
};
