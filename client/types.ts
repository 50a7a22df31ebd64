// The types of results and messages, read from the workflows' own definitions so that they cannot drift.
import type { SignalDefinition, UpdateDefinition } from '@temporalio/common';
import type { RunStatus } from '../core/contract/record.js';
import type { WorkflowName } from '../core/contract/schemas.js';
import type { IsolationStatus } from '../core/isolation/status.js';
import type { RolloutStatus } from '../core/rollout/status.js';
import type * as workflows from '../workflows/index.js';
import type * as messages from '../workflows/messages.js';

type Messages = typeof messages;

export type ResultOf<Name extends WorkflowName> = Awaited<ReturnType<(typeof workflows)[Name]>>;

export type StatusOf<Name extends WorkflowName> = Name extends 'isolateNamespaces'
  ? IsolationStatus
  : Name extends 'rolloutNodes'
    ? RolloutStatus
    : RunStatus;

type NamesOf<Kind> = { [Name in keyof Messages]: Messages[Name] extends { type: Kind } ? Name : never }[keyof Messages];

export type SignalName = NamesOf<SignalDefinition['type']>;
export type UpdateName = NamesOf<UpdateDefinition<unknown>['type']>;

export type PayloadOf<Name extends SignalName | UpdateName> =
  Messages[Name] extends SignalDefinition<infer Args>
    ? Args
    : Messages[Name] extends UpdateDefinition<unknown, infer Args>
      ? Args
      : never;

export type AnswerOf<Name extends UpdateName> =
  Messages[Name] extends UpdateDefinition<infer Answer, PayloadOf<Name>> ? Answer : never;
