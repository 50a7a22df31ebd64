import { type WorkflowHandle, WorkflowNotFoundError } from '@temporalio/client';
import { HauloutError } from '../core/base/errors.js';
import type { WorkflowName } from '../core/contract/schemas.js';
import type { Temporal } from './connections.js';
import { noWorkerError } from './errors.js';
import { type Follower, followRun } from './follow.js';
import { queryStatus, sendUpdate } from './messages.js';
import type { AnswerOf, PayloadOf, ResultOf, SignalName, StatusOf, UpdateName } from './types.js';

/** A run of the workflow `Name`. A refusal or failure is thrown as a HauloutError. */
export class Run<Name extends WorkflowName = 'maintainNode'> {
  constructor(
    private readonly temporal: Temporal,
    /** Temporal's own handle, for whatever this class does not do. */
    readonly handle: WorkflowHandle,
    private readonly onUnanswered?: () => Promise<void>,
  ) {}

  get workflowId(): string {
    return this.handle.workflowId;
  }

  /** The phase, the blockers and what the run waits for. */
  async status(): Promise<StatusOf<Name>> {
    const status = await this.found(queryStatus<StatusOf<Name>>(this.temporal, this.handle));
    if (!status) throw noWorkerError(this.temporal, 'The run waits, and loses nothing.');
    return status;
  }

  /** Gives the result once the run has ended. It outlasts restarts of workers and of Temporal. */
  follow(options: Omit<Follower<StatusOf<Name>>, 'onUnanswered'> = {}): Promise<ResultOf<Name>> {
    return this.found(followRun(this.temporal, this.handle, { ...options, onUnanswered: this.onUnanswered }));
  }

  /** Sends a decision, and gives the run's answer or throws its refusal. */
  update<Update extends UpdateName>(name: Update, ...[payload]: PayloadOf<Update>): Promise<AnswerOf<Update>> {
    return this.found(sendUpdate(this.temporal, this.handle, name, payload ?? {}));
  }

  /** Needs no live worker, and gets no answer. A signal that does not count shows under `ignored` in the status. */
  signal<Signal extends SignalName>(name: Signal, ...payload: PayloadOf<Signal>): Promise<void> {
    return this.found(this.handle.signal<unknown[]>(name, ...payload));
  }

  /** The node stays held. `follow` throws `Cancelled` once the run has cleaned up. */
  async cancel(): Promise<void> {
    await this.found(this.handle.cancel());
  }

  private found<T>(call: Promise<T>): Promise<T> {
    return call.catch((cause: unknown) => {
      if (!(cause instanceof WorkflowNotFoundError)) throw cause;
      throw new HauloutError('NoRun', `The run ${this.workflowId} has ended, or there is none.`, { cause });
    });
  }
}
