// Every export is a workflow type.
export { keepBudget } from './budget/keeper.js';
export { checkWorker } from './check-worker.js';
export { cleanUpAfterRun } from './checks/loan.js';
export { applyRegistry, applyRuntime, checkRuntime, restartRuntime } from './containerd.js';
export { drainNode } from './drain-node.js';
export { holdNode, releaseNode } from './gate.js';
export { isolateNamespaces } from './isolate-namespaces.js';
export { maintainNode } from './maintain-node.js';
export { sendNotice } from './send-notice.js';
export { rolloutNodes } from './rollout/rollout-nodes.js';
export { answerTrigger } from './triggers/answer-trigger.js';
export { keepBreaker } from './triggers/keep-breaker.js';
export { scheduledRollout } from './triggers/scheduled-rollout.js';
export { verifyNode } from './verify-node.js';
