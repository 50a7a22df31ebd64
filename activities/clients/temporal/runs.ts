// What activities and the CLI ask Temporal about runs.
import { type Client, isGrpcServiceError, WorkflowNotFoundError } from '@temporalio/client';
import { HauloutError } from '../../../core/base/errors.js';
import { type Checkpoint, MEMO_KEY } from '../../../core/contract/checkpoint.js';
import { SEARCH_ATTRIBUTES } from '../../../core/contract/temporal.js';
import type { RunRef } from '../../../core/gate/lock.js';

export interface RunSummary {
  workflow: string;
  /** RUNNING, COMPLETED, FAILED, CANCELLED, TERMINATED, … */
  status: string;
  checkpoint?: Checkpoint;
}

const GRPC_NOT_FOUND = 5;
const SEARCHABLE_MS = 60_000;

export class Runs {
  private id?: string;
  private search?: { works: boolean; at: number };

  constructor(readonly client: Client) {}

  /** Names this Temporal in a lock. */
  async deployment(): Promise<string> {
    const { namespace } = this.client.options;
    try {
      this.id ??= (await this.client.workflowService.describeNamespace({ namespace })).namespaceInfo?.id ?? namespace;
    } catch (error) {
      if (!isGrpcServiceError(error) || (error.code as number) !== GRPC_NOT_FOUND) throw error;
      throw new HauloutError('InvalidSettings', `Temporal has no namespace ${namespace}. Check TEMPORAL_NAMESPACE.`);
    }
    return this.id;
  }

  /** Undefined for a run of another Temporal, and `FORGOTTEN` for one whose retention has ended. */
  async describe({ temporal, workflowId, runId }: RunRef): Promise<RunSummary | undefined> {
    if (temporal !== (await this.deployment())) return undefined;
    try {
      const { type, status, memo } = await this.client.workflow.getHandle(workflowId, runId).describe();
      return { workflow: type, status: status.name, checkpoint: memo?.[MEMO_KEY] as Checkpoint | undefined };
    } catch (error) {
      if (error instanceof WorkflowNotFoundError) return { workflow: 'unknown', status: 'FORGOTTEN' };
      throw error;
    }
  }

  async hasClosed(run: RunRef): Promise<boolean> {
    const status = (await this.describe(run))?.status;
    return status !== undefined && status !== 'RUNNING' && status !== 'PAUSED';
  }

  /** Setting an attribute that isn't registered would leave a run stuck. A query tells, and needs no operator role. */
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

  /** The workers that polled lately. One that was killed stays listed for some minutes. */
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
