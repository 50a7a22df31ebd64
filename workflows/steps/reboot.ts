import { blockerSummary } from '../../core/base/blocker-text.js';
import { durationMs } from '../../core/base/duration.js';
import { HauloutError } from '../../core/base/errors.js';
import { OUTCOME_UNKNOWN } from '../../core/commands/outcome.js';
import { REBOOT_TIMEOUT } from '../../core/steps/reboot.js';
import type { Run } from '../run/run.js';
import { withTimeout } from '../runtime/concurrency.js';
import { runOnHost } from './pods.js';
import { StepFailure, type StepRunner } from './runner.js';

/** Waits until the node is Ready with a new boot ID, and returns that. */
function waitForNewBoot({ node, status }: Run, fromBootId: string, timeout: string): Promise<string> {
  const timedOut = (): Error =>
    new HauloutError(
      'RebootFailed',
      `${node.name} was not back within ${timeout}. ${blockerSummary(status.blockers)}.`,
    );
  return withTimeout(durationMs(timeout), timedOut, () =>
    node.watch(
      { for: `${node.name} to come back with a new boot ID`, summary: `Wait for ${node.name} to boot` },
      (activities, input) => activities.awaitReboot({ ...input, fromBootId }),
    ),
  );
}

/** The `reboot` step. It ends one particular boot, so nothing reboots twice. */
export const reboot: StepRunner<'reboot'> = async (run, { ifRequired, timeout = REBOOT_TIMEOUT }, { place }) => {
  const { node, checkpoint } = run;
  const present = await node.read(`Read the boot ID of ${node.name}`, (activities, fence) =>
    activities.readBoot(fence),
  );
  // A retry ends the same boot as the attempt before it, so a machine that was only slow does not reboot again.
  const { reboot: earlier } = checkpoint.current;
  const fromBootId = earlier?.place === place ? earlier.fromBootId : present.bootId;
  if (fromBootId === present.bootId) {
    checkpoint.set({ reboot: { place, fromBootId } });
    const result = await runOnHost(run, 'reboots the node', {
      request: { operation: 'reboot', ifRequired, fromBootId },
    });
    // The reboot itself may take the pod's result with it.
    const refusal = result.error?.type === OUTCOME_UNKNOWN ? undefined : result.error;
    if (refusal ?? result.reboot === 'not-required') {
      checkpoint.set({ reboot: undefined });
      if (refusal) throw new StepFailure(refusal, { fromBootId });
      return { message: 'No reboot is required.', details: { rebooted: false } };
    }
  }
  const bootId = await waitForNewBoot(run, fromBootId, timeout);
  checkpoint.set({ reboot: undefined });
  return { message: 'Rebooted, and Ready.', details: { rebooted: true, fromBootId, bootId } };
};
