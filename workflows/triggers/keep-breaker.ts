import {
  allHandlersFinished,
  condition,
  isCancellation,
  makeContinueAsNewFunc,
  setCurrentDetails,
  setHandler,
  upsertMemo,
  workflowInfo,
} from '@temporalio/workflow';
import { codeSpan } from '../../core/base/escape.js';
import { validate } from '../../core/base/input/validate.js';
import { UNKNOWN_USER } from '../../core/gate/stamp.js';
import * as breaker from '../../core/triggers/breaker.js';
import { admitFault, breakerStatus, resetBreaker } from '../messages.js';
import { notify } from '../notify.js';
import { failureOf, refusing } from '../run/failure.js';
import { ask } from './frame.js';

const HISTORY_EVENTS = 500;

/** A refusal must not end the workflow, since that would close the breaker. */
async function announce(status: breaker.BreakerStatus, node: string): Promise<void> {
  try {
    const settings = await ask('Call for a person', (a, run) => a.announceBreaker({ status, node, run }));
    const title = 'Many nodes turned bad at once, and the circuit breaker has stopped the triggers.';
    await notify(settings, { event: 'waiting', title, details: [breaker.describeBreaker(status)] });
  } catch (error) {
    if (isCancellation(error) || !failureOf(error)) throw error;
  }
}

/** The circuit breaker of one task queue: the one place that lets a trigger hold a faulty node. */
export async function keepBreaker(carried: breaker.BreakerState = { admitted: [] }): Promise<never> {
  let state = carried;
  /** The node that opened it, until that has been announced. */
  let tipped: string | undefined;
  const status = (): breaker.BreakerStatus => {
    const { admitted, ...shown } = state;
    return shown;
  };
  const memo = (): Record<string, unknown> => ({ [breaker.BREAKER.memo]: status() });
  const show = (): void => setCurrentDetails(breaker.describeBreaker(state, codeSpan));
  const publish = (): void => {
    upsertMemo(memo());
    show();
  };
  const petitionIn = (raw: unknown): breaker.AdmissionRequest =>
    validate(breaker.admissionRequestSchema, raw, 'The payload');
  const resetIn = (raw: unknown): breaker.Reset => validate(breaker.resetSchema, raw ?? {}, 'The payload');

  setHandler(breakerStatus, status, { description: 'Whether the breaker is open, and why.' });
  setHandler(
    admitFault,
    (petition) => {
      if (state.open) return false;
      state = breaker.admit(state, petition, Date.now());
      if (!state.open) return true;
      tipped = petition.suspect.node;
      publish();
      return false;
    },
    { description: "Haulout's own.", validator: refusing((raw: breaker.AdmissionRequest) => void petitionIn(raw)) },
  );
  setHandler(
    resetBreaker,
    (raw) => {
      const { by = UNKNOWN_USER, force = false } = resetIn(raw);
      state = breaker.reset(state, by, force, Date.now());
      publish();
      return status();
    },
    {
      description: 'Close the breaker. It opens again if too many nodes are still bad, unless {"force": true}.',
      validator: refusing<[breaker.Reset?], undefined>((raw) => void resetIn(raw)),
    },
  );
  show();

  const full = (): boolean => workflowInfo().historyLength > HISTORY_EVENTS || workflowInfo().continueAsNewSuggested;
  for (;;) {
    await condition(() => tipped !== undefined || (full() && allHandlersFinished()));
    const node = tipped;
    if (node === undefined) return makeContinueAsNewFunc<typeof keepBreaker>({ memo: memo() })(state);
    tipped = undefined;
    if (state.open) await announce(status(), node);
  }
}
