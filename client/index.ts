// haulout: the typed client.
export { HauloutError } from '../core/errors.js';
export type { RolloutStatus } from '../core/rollout/status.js';
export type { Blocker } from '../core/run/blockers.js';
export type { Phase, RunRecord, RunStatus } from '../core/run/record.js';
export type { InputOf, WorkflowName } from '../core/schemas.js';
export type { ConnectOptions } from './connections.js';
export { Haulout } from './haulout.js';
export type { Run } from './run.js';
export type { StartOptions } from './start.js';
export type { AnswerOf, PayloadOf, ResultOf, SignalName, StatusOf, UpdateName } from './types.js';
