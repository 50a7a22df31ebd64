import { status as grpcStatus } from '@grpc/grpc-js';
import { type Client, isGrpcServiceError } from '@temporalio/client';
import { HauloutError } from '../../../core/base/errors.js';
import { type Checkpoint, MEMO_KEY } from '../../../core/contract/checkpoint.js';
import { SEARCH_ATTRIBUTES } from '../../../core/contract/temporal.js';
import type { RunRef } from '../../../core/gate/lock.js';
import { describeWorkflow } from './workflows.js';

/** What Temporal knows about a run without asking a worker. */
export interface RunSummary {
  workflow: string;
  /** RUNNING, COMPLETED, FAILED, CANCELLED, TERMINATED, … */
  status: string;
  open: boolean;
  checkpoint?: Checkpoint;
}

/** How long the answer of `searchable` is cached. */
const SEARCHABLE_MS = 60_000;

/** A Temporal client, with the questions that activities and commands ask about runs. None needs a worker. */
export class Runs {
  private id?: string;
  private search?: { works: boolean; at: number };

  constructor(readonly client: Client) {}

  /** Returns the ID of the Temporal namespace. A node's lock records it, to tell Temporal deployments apart. */
  async deployment(): Promise<string> {
    const { namespace } = this.client.options;
    try {
      this.id ??= (await this.client.workflowService.describeNamespace({ namespace })).namespaceInfo?.id ?? namespace;
    } catch (error) {
      if (!isGrpcServiceError(error) || error.code !== grpcStatus.NOT_FOUND) throw error;
      throw new HauloutError('InvalidSettings', `Temporal has no namespace ${namespace}. Check TEMPORAL_NAMESPACE.`);
    }
    return this.id;
  }

  /** Returns undefined for a run of another Temporal, and the status `FORGOTTEN` for one past its retention. */
  async describe({ temporal, workflowId, runId }: RunRef): Promise<RunSummary | undefined> {
    if (temporal !== (await this.deployment())) return undefined;
    const description = await describeWorkflow(this.client.workflow.getHandle(workflowId, runId));
    if (!description) return { workflow: 'unknown', status: 'FORGOTTEN', open: false };
    const { type, status, open, memo } = description;
    return { workflow: type, status: status.name, open, checkpoint: memo?.[MEMO_KEY] as Checkpoint | undefined };
  }

  /** Whether the run is known to have ended. A run of another Temporal never is. */
  async hasClosed(run: RunRef): Promise<boolean> {
    return (await this.describe(run))?.open === false;
  }

  /**
   * Whether Haulout's search attributes are registered. A run that set an unregistered one would get stuck. It tries a
   * query, because listing the attributes needs the operator role.
   */
  async searchable(): Promise<boolean> {
    if (!this.search || Date.now() - this.search.at > SEARCHABLE_MS) {
      const query = Object.values(SEARCH_ATTRIBUTES).map((name) => `${name} = "-"`);
      const works = await this.client.workflow.count(query.join(' AND ')).then(
        () => true,
        () => false,
      );
      this.search = { works, at: Date.now() };
    }
    return this.search.works;
  }

  /** Lists the workers that polled the task queue lately. One that was killed stays listed for some minutes. */
  async pollers(taskQueue: string): Promise<string[]> {
    await this.deployment();
    const { namespace } = this.client.options;
    const { pollers } = await this.client.workflowService.describeTaskQueue({
      namespace,
      taskQueue: { name: taskQueue },
    });
    return pollers.map(({ identity }) => identity ?? 'unknown');
  }
}
