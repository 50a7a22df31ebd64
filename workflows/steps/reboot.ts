import { blockerSummary } from '../../core/base/blocker-text.js';
import { durationMs } from '../../core/base/duration.js';
import { HauloutError } from '../../core/base/errors.js';
import { OUTCOME_UNKNOWN } from '../../core/commands/outcome.js';
import { REBOOT_TIMEOUT } from '../../core/steps/reboot.js';
import type { Run } from '../run/run.js';
import { within } from '../run/scopes.js';
import { StepFailure } from './failure.js';
import { askHost } from './host.js';
import type { StepRunner } from './index.js';

/** Gives the new boot ID. */
function cameBack(run: Run, fromBootId: string, timeout: string): Promise<string> {
  const { node } = run.claim;
  const late = (): Error => {
    const cause = blockerSummary(run.board.blockers);
    return new HauloutError('RebootFailed', `${node} was not back within ${timeout}. ${cause}.`);
  };
  return within(durationMs(timeout), late, () =>
    run.watching(`${node} to come back with a new boot ID`, (watch) =>
      watch.follow({ summary: `Wait for ${node} to boot` }, (a, pass) =>
        a.awaitReboot({ ...run.claim, ...pass, fromBootId }),
      ),
    ),
  );
}

export const reboot: StepRunner<'reboot'> = {
  async run(run, { ifRequired, timeout = REBOOT_TIMEOUT }, { place }) {
    const { checkpoint } = run.board;
    const boot = await run.call(`Read the boot ID of ${run.claim.node}`, (a) => a.readBoot(run.claim));
    // A retry ends the same boot as the attempt before it, so a machine that was only slow does not reboot again.
    const fromBootId = checkpoint.reboot?.place === place ? checkpoint.reboot.fromBootId : boot.bootId;
    if (fromBootId === boot.bootId) {
      checkpoint.reboot = { place, fromBootId };
      const result = await askHost(run, 'reboots the node', {
        request: { operation: 'reboot', ifRequired, fromBootId },
      });
      // The reboot itself may take the pod's result with it.
      const refusal = result.error?.type === OUTCOME_UNKNOWN ? undefined : result.error;
      if (refusal ?? result.reboot === 'not-required') {
        delete checkpoint.reboot;
        if (refusal) throw new StepFailure(refusal, { fromBootId });
        return { message: 'No reboot is required.', details: { rebooted: false } };
      }
    }
    const bootId = await cameBack(run, fromBootId, timeout);
    delete checkpoint.reboot;
    return { message: 'Rebooted, and Ready.', details: { rebooted: true, fromBootId, bootId } };
  },
};
