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

  /** Returns the phase, the blockers and what the run waits for. */
  async status(): Promise<StatusOf<Name>> {
    const status = await this.orNoRun(queryStatus<StatusOf<Name>>(this.temporal, this.handle));
    if (!status) throw noWorkerError(this.temporal, 'The run waits, and loses nothing.');
    return status;
  }

  /** Waits for the run to end and returns its result, also across restarts of workers and of Temporal. */
  follow(options: Omit<Follower<StatusOf<Name>>, 'onUnanswered'> = {}): Promise<ResultOf<Name>> {
    return this.orNoRun(followRun(this.temporal, this.handle, { ...options, onUnanswered: this.onUnanswered }));
  }

  /** Sends a decision, and returns the run's answer or throws its refusal. */
  update<Update extends UpdateName>(name: Update, ...[payload]: PayloadOf<Update>): Promise<AnswerOf<Update>> {
    return this.orNoRun(sendUpdate(this.temporal, this.handle, name, payload ?? {}));
  }

  /** Sends a signal, which needs no live worker and gets no answer. The status lists refused ones under `ignored`. */
  signal<Signal extends SignalName>(name: Signal, ...payload: PayloadOf<Signal>): Promise<void> {
    return this.orNoRun(this.handle.signal<unknown[]>(name, ...payload));
  }

  /** Asks the run to cancel. The node stays held. `follow` throws `Cancelled` once the run has cleaned up. */
  async cancel(): Promise<void> {
    await this.orNoRun(this.handle.cancel());
  }

  /** Turns Temporal's "not found" into the error NoRun. */
  private orNoRun<T>(call: Promise<T>): Promise<T> {
    return call.catch((cause: unknown) => {
      if (!(cause instanceof WorkflowNotFoundError)) throw cause;
      throw new HauloutError('NoRun', `The run ${this.workflowId} has ended, or there is none.`, { cause });
    });
  }
}
