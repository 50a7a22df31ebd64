import {
  condition,
  continueAsNew,
  getExternalWorkflowHandle,
  isCancellation,
  setCurrentDetails,
  setHandler,
  sleep,
  workflowInfo,
} from '@temporalio/workflow';
import type { BudgetDecisions } from '../../activities/budget/decide.js';
import type { Blocker } from '../../core/base/blockers.js';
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
import { call, type Display } from '../run/call.js';
import { failureOf } from '../run/failure.js';
import { until } from '../run/scopes.js';

const HISTORY_EVENTS = 500;
/** An asker's last version is kept for this long, so that a late message of its own is known for one. */
const REMEMBER_MS = 60_000;

/** The one place where slots of the cluster's budget are granted. The first ask starts it, and it ends when idle. */
export async function keepBudget(
  { cluster }: { cluster?: string } = {},
  ledger: BudgetState = { askers: [], queue: [], returned: [] },
): Promise<void> {
  const run = { runId: workflowInfo().runId };
  let asked = false as boolean;
  let trouble: Blocker[] = [];
  setHandler(budgetStatus, () => budgetStatusOf(ledger, trouble), { description: 'Who has a slot, and who waits.' });
  setHandler(
    askForSlots,
    (payload) => {
      const ask = tryValidate(slotRequestSchema, payload);
      if ('data' in ask && applyRequest(ledger, ask.data, Date.now())) asked = true;
    },
    { description: "For Haulout's own runs." },
  );
  const display: Display = {
    publish: () => setCurrentDetails(budgetDetails(budgetStatusOf(ledger, trouble))),
    show(_source, blockers) {
      trouble = blockers;
      display.publish();
    },
  };

  const tell = async (answer: SlotResponse): Promise<void> => {
    const workflowId = ledger.askers.find(({ asker }) => asker === answer.asker)?.workflowId;
    if (workflowId === undefined) return;
    recordResponse(ledger, answer, Date.now());
    try {
      await getExternalWorkflowHandle(workflowId).signal(slotsAnswered, answer);
    } catch (error) {
      if (isCancellation(error)) throw error;
      removeRequester(ledger, answer.asker);
    }
  };

  /** Where the keeper cannot rule, as with broken settings, those who wait are told why. */
  const rule = async (): Promise<BudgetDecisions> => {
    const summary = 'Watch for room in the budget';
    const sent = JSON.parse(JSON.stringify(ledger)) as BudgetState;
    const seen = ledger.returned.length;
    try {
      const news = await call(display, { summary, long: true }, (a) => a.ruleOnSlots({ cluster, run, ledger: sent }));
      ledger.returned.splice(0, seen);
      display.show(rule, []);
      return news;
    } catch (error) {
      const failure = isCancellation(error) ? undefined : failureOf(error);
      if (!failure) throw error;
      const fix = 'No slot is granted until this is cured.';
      const blocker = { ...failure, object: 'budget', fix, needsDecision: false };
      display.show(rule, [blocker]);
      await sleep('5s', { summary: 'Pause after a refusal' });
      const rulings = ledger.queue.map(({ granted }) => (granted ? 'granted' : { blocker }));
      return { answers: responsesDue(ledger, rulings, [], Date.now()).answers, closed: [] };
    }
  };

  while (workflowInfo().historyLength < HISTORY_EVENTS && !workflowInfo().continueAsNewSuggested) {
    asked = false;
    const active = new Set(ledger.queue.map(({ asker }) => asker));
    ledger.askers = ledger.askers.filter(
      ({ asker, askedAt }) => active.has(asker) || Date.now() - askedAt < REMEMBER_MS,
    );
    if (active.size === 0) {
      display.publish();
      if (!(await condition(() => asked, REMEMBER_MS)) && ledger.queue.length === 0) return;
      continue;
    }
    // A ruling that owes an answer comes at once, so a stream of asks must not start it over and over.
    const owed = ledger.askers.some(({ asker, told }) => active.has(asker) && !told);
    const news = await until(() => asked && !owed, rule);
    for (const asker of news?.closed ?? []) removeRequester(ledger, asker);
    await Promise.all(news?.answers.map(tell) ?? []);
  }
  return continueAsNew<typeof keepBudget>({ cluster }, ledger);
}
