// Stand-ins for the activities that need a pod, a machine or a server. Each succeeds at once.
import { Context } from '@temporalio/activity';
import { resultOf } from '../../../core/host/result.js';

/** What a watch returns when its wait is over. */
export const done = (outcome) => ({ done: true, outcome, blockers: [], digest: '' });

/** What `awaitStepJob` returns for a pod that ran to its end. */
export const podEnded = (exitCode, message = '') =>
  done({ how: 'ended', pod: 'steps/pod', exitCode, message, disturbed: false });

/** What `awaitStepJob` returns for a pod whose host program gave this result. */
export const hostAnswered = (result) => podEnded(0, JSON.stringify(resultOf(result)));

/** For an activity that never ends by itself. */
export const untilCancelled = () => Context.current().cancelled;

export const blockerOf = (type, fields) => ({
  type,
  object: 'shop/web',
  uid: 'uid-of-web',
  message: 'it is in the way',
  fix: 'Move it.',
  needsDecision: true,
  ...fields,
});

const PASSED = { outcome: 'passed', message: 'It passed.' };

/** A step's Job carries what it was started with, so that an override of `awaitStepJob` can tell Jobs apart. */
const startStepJob = ({ id, call, command }) => ({ namespace: 'steps', name: id, uid: id, ...call, command });

export const STAND_INS = {
  surge: () => true,
  awaitWorkloads: () => done(null),

  startHostPod: startStepJob,
  startCommandJob: startStepJob,
  awaitStepJob: () => hostAnswered({}),
  readStepLog: () => 'the output',
  callHttp: () => ({ status: 200, output: '' }),
  checkSecrets: () => undefined,

  tryProbes: () => [],
  planLoan: () => ({}),
  takeLoan: () => true,
  startProbe: ({ id, site }) => ({ namespace: site.namespace, name: id, uid: id }),
  awaitProbe: () => done({ result: PASSED }),
  readSelinuxMetrics: () => ({ startedAt: 0, counts: [] }),
  awaitQuery: () => done(PASSED),

  reconcileIsolation: untilCancelled,
};
