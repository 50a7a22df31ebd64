import {
  continueAsNew,
  isCancellation,
  setCurrentDetails,
  setHandler,
  sleep,
  workflowInfo,
} from '@temporalio/workflow';
import type { IsolationReport } from '../activities/isolation/reconcile.js';
import type { Blocker } from '../core/base/blockers.js';
import { validate } from '../core/base/input/validate.js';
import { isolateInput } from '../core/contract/inputs.js';
import { isolationDetails, type IsolationStatus } from '../core/isolation/status.js';
import { isolationStatus } from './messages.js';
import { now } from './run/board.js';
import { call, type Display } from './run/call.js';
import { asTemporalFailure, failureOf } from './run/failure.js';

/** What one run hands to the next, so that the status has no gap. */
interface State {
  report?: IsolationReport;
  at?: string;
  /** Why the reconciler itself stands still. */
  trouble: Blocker[];
}

const HISTORY_EVENTS = 200;
const PAUSE = '5s';

/** Keeps the isolation policies until it is cancelled. Several may run at once, since every write is conditional. */
export async function isolateNamespaces(raw?: unknown, state: State = { trouble: [] }): Promise<never> {
  // Not the original run ID: a reset can deliver nothing stale here, so the reconciler just goes on.
  const run = { runId: workflowInfo().runId };
  let cluster: string | undefined;
  const status = (): IsolationStatus => {
    const { report, at, trouble } = state;
    return { cluster, at, ...report, blockers: [...trouble, ...(report?.blockers ?? [])] };
  };
  setHandler(isolationStatus, status, {
    description: 'The setting, how many namespaces follow it, and what is wrong.',
  });
  const display: Display = {
    publish: () => setCurrentDetails(isolationDetails(status())),
    show(_source, blockers) {
      state.trouble = blockers;
      display.publish();
    },
  };

  /** A refusal must not end the reconciler, or a slip in a Role would leave later namespaces open for good. */
  const pass = async (): Promise<void> => {
    const options = { summary: 'Keep the isolation policies', long: true };
    try {
      state.report = await call(display, options, (a) =>
        a.reconcileIsolation({ cluster, run, known: state.trouble.length > 0 ? undefined : state.report }),
      );
      Object.assign(state, { at: now(), trouble: [] });
    } catch (error) {
      const failure = isCancellation(error) ? undefined : failureOf(error);
      if (!failure) throw error;
      const fix = 'No policy is made, repaired or removed meanwhile. The reconciler goes on once this is cured.';
      display.show(options, [{ ...failure, object: options.summary, fix, needsDecision: false }]);
      await sleep(PAUSE, { summary: 'Pause after a refusal' });
    }
  };

  try {
    ({ cluster } = validate(isolateInput, raw ?? {}, 'The input'));
    if (!workflowInfo().continuedFromExecutionRunId) {
      cluster = await call(display, { summary: 'Look at the cluster' }, (a) => a.pinCluster({ cluster, run }));
    }
    while (workflowInfo().historyLength < HISTORY_EVENTS && !workflowInfo().continueAsNewSuggested) await pass();
  } catch (error) {
    const failure = isCancellation(error) ? undefined : failureOf(error);
    throw failure ? asTemporalFailure(failure) : error;
  }
  return continueAsNew<typeof isolateNamespaces>({ cluster }, state);
}
