import { UNKNOWN_USER } from '../../core/gate/stamp.js';
import { burnInCompleted } from '../messages.js';
import type { CheckRunner } from './index.js';

export const signal: CheckRunner<'signal'> = {
  async run({ run }, { name, requireToken }) {
    const payload = { passed: true, check: name, token: requireToken ? run.board.token : undefined };
    const what = `the verdict${name ? ` of the check ${name}` : ''}: passed true or false`;
    const verdict = await run.board.waiting({ for: what, send: { signal: burnInCompleted.name, payload } }, () =>
      run.guarded(() => run.inbox.verdict({ name, requireToken })),
    );
    const { passed, by = UNKNOWN_USER, note } = verdict;
    const outcome = passed ? 'passed' : 'failed';
    return {
      outcome,
      message: `${by} said that it ${outcome}${note ? `: ${note}` : '.'}`,
      evidence: { name, by, note },
    };
  },
};
