import { durationMs } from '../../core/base/duration.js';
import { HauloutError } from '../../core/base/errors.js';
import { UNKNOWN_USER } from '../../core/gate/stamp.js';
import { workCompleted } from '../messages.js';
import { within } from '../run/scopes.js';
import type { StepRunner } from './index.js';

export const manual: StepRunner<'manual'> = {
  async run(run, { instructions, timeout }) {
    const what = `manual work${instructions ? `: ${instructions}` : ''}`;
    const late = (): Error =>
      new HauloutError('StepFailed', `Nobody reported the manual work done within ${timeout ?? ''}.`);
    const { by = UNKNOWN_USER, note } = await run.board.waiting(
      { for: what, send: { signal: workCompleted.name, payload: {} } },
      () => within(timeout ? durationMs(timeout) : undefined, late, () => run.guarded(() => run.inbox.workDone())),
    );
    await run.call(`Confirm the hold on ${run.claim.node}`, (a) => a.confirmNode(run.claim));
    return { message: `Done by ${by}${note ? `: ${note}` : ''}`, details: { instructions, by, note } };
  },
};
