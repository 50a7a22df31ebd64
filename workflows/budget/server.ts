import { condition, getExternalWorkflowHandle, isCancellation, setHandler, workflowInfo } from '@temporalio/workflow';
import type { BudgetDecisions } from '../../activities/budget/decide.js';
import { tryValidate } from '../../core/base/input/validate.js';
import {
  applyRequest,
  type BudgetState,
  recordResponse,
  removeRequester,
  responsesDue,
  slotRequestSchema,
  type SlotResponse,
} from '../../core/budget/state.js';
import { budgetDetails, budgetStatusOf } from '../../core/budget/status.js';
import { askForSlots, budgetStatus, slotsAnswered } from '../messages.js';
import { callActivity, pauseAfterRefusal } from '../runtime/activities.js';
import { interruptWhen } from '../runtime/concurrency.js';
import { Status } from '../runtime/status.js';

/** How long a requester's last version is kept, so that a late request of its own is recognised as old. */
const REMEMBER_MS = 60_000;

const DECIDE = { summary: 'Watch for room in the budget', long: true };

/** The side of `keepBudget`: it takes in requests for slots, has an activity decide them, and signals the responses. */
export class BudgetServer {
  private readonly status = new Status((blockers) => budgetDetails(budgetStatusOf(this.state, blockers)));
  private hasNewRequest = false;

  constructor(
    private readonly cluster: string | undefined,
    private readonly state: BudgetState,
  ) {
    setHandler(budgetStatus, () => budgetStatusOf(state, this.status.blockers), {
      description: 'Who has a slot, and who waits.',
    });
    const receive = (payload: unknown): void => {
      const request = tryValidate(slotRequestSchema, payload);
      if ('data' in request && applyRequest(state, request.data, Date.now())) this.hasNewRequest = true;
    };
    setHandler(askForSlots, receive, { description: "For Haulout's own runs." });
  }

  forgetIdleRequesters(): void {
    const active = this.activeRequesters();
    this.state.askers = this.state.askers.filter(
      ({ asker, askedAt }) => active.has(asker) || Date.now() - askedAt < REMEMBER_MS,
    );
  }

  /** False if none has come by the time that every requester is forgotten. */
  waitForRequest(): Promise<boolean> {
    this.hasNewRequest = false;
    this.status.publish();
    return condition(() => this.hasNewRequest, REMEMBER_MS);
  }

  /** Waits until there is something to tell a requester, and tells it. A new request ends the wait early. */
  async decideAndRespond(): Promise<void> {
    this.hasNewRequest = false;
    const active = this.activeRequesters();
    // A first response is due at once, so a stream of requests must not restart the activity over and over.
    const owesResponse = this.state.askers.some(({ asker, told }) => active.has(asker) && !told);
    const decisions = await interruptWhen(
      () => this.hasNewRequest && !owesResponse,
      () => this.decide(),
    );
    for (const requester of decisions?.closed ?? []) removeRequester(this.state, requester);
    await Promise.all(decisions?.answers.map((response) => this.respond(response)) ?? []);
  }

  private activeRequesters(): Set<string> {
    return new Set(this.state.queue.map(({ asker }) => asker));
  }

  /** Where nothing can be decided, as with broken settings, those who wait are told why. */
  private async decide(): Promise<BudgetDecisions> {
    const { cluster, state, status } = this;
    const snapshot = JSON.parse(JSON.stringify(state)) as BudgetState;
    try {
      // The present run ID, since a reset can deliver nothing harmful here and should not stop the budget.
      const run = { runId: workflowInfo().runId };
      const decisions = await callActivity(status, DECIDE, (activities) =>
        activities.ruleOnSlots({ cluster, run, ledger: snapshot }),
      );
      state.returned.splice(0, snapshot.returned.length);
      status.setBlockers(DECIDE, []);
      return decisions;
    } catch (error) {
      const blocker = await pauseAfterRefusal(status, DECIDE, error, {
        object: 'budget',
        fix: 'No slot is granted until this is cured.',
      });
      const refusals = state.queue.map(({ granted }) => (granted ? 'granted' : { blocker }));
      return { answers: responsesDue(state, refusals, [], Date.now()).answers, closed: [] };
    }
  }

  private async respond(response: SlotResponse): Promise<void> {
    const { state } = this;
    const workflowId = state.askers.find(({ asker }) => asker === response.asker)?.workflowId;
    if (workflowId === undefined) return;
    recordResponse(state, response, Date.now());
    try {
      await getExternalWorkflowHandle(workflowId).signal(slotsAnswered, response);
    } catch (error) {
      if (isCancellation(error)) throw error;
      removeRequester(state, response.asker);
    }
  }
}
