import { workflowInfo } from '@temporalio/workflow';
import type { WantedSlot } from '../../core/budget/grant.js';
import { Slots, type SlotState } from '../../core/budget/slots.js';
import type { SlotRequest, SlotResponse } from '../../core/budget/state.js';
import { callActivity, originalRun } from '../runtime/activities.js';
import type { Status } from '../runtime/status.js';

/** How a run or a rollout gets slots of the cluster's budget from the workflow `keepBudget`, and gives them back. */
export class BudgetClient extends Slots {
  constructor(
    private readonly status: Status,
    state?: SlotState,
  ) {
    super(state);
  }

  /** Takes in a `slotsAnswered` signal. False for one that is not for this run: anyone can send a signal. */
  receive(response: SlotResponse | undefined): boolean {
    if (response?.asker !== workflowInfo().firstExecutionRunId) return false;
    this.applyResponse(response);
    return true;
  }

  /** The request for exactly these slots. It gives back all others. */
  requestFor(wanted: WantedSlot[]): SlotRequest {
    const { workflowId, firstExecutionRunId } = workflowInfo();
    return { workflowId, asker: firstExecutionRunId, ...this.want(wanted) };
  }

  /** Sends a request, and sends it again whenever `keepBudget` is ended from outside. It ends only by cancellation. */
  keepRequesting(cluster: string, request: SlotRequest, summary: string): Promise<never> {
    return callActivity(this.status, { summary, long: true }, (activities) =>
      activities.standInQueue({ cluster, run: originalRun(), ask: request }),
    );
  }

  /** Gives all slots back. `keepBudget` also takes back those of a run that ends without this. */
  async giveBack(cluster: string): Promise<void> {
    const request = this.requestFor([]);
    if (request.version === 0) return;
    await callActivity(this.status, { summary: 'Give the slots back' }, (activities) =>
      activities.askBudget({ cluster, run: originalRun(), ask: request }),
    );
  }
}
