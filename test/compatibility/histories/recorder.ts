import { execFileSync } from 'node:child_process';
import { historyToJSON } from '@temporalio/common/proto-utils';
import { packagePath } from '../../../activities/clients/files/package.js';
import { eventually } from '../../support/eventually.js';
import { anonymous, tracesIn } from './anonymous.js';
import { addSet, type Recording, setNames } from './sets.js';

function newSetName(): string {
  const commit = execFileSync('git', ['log', '-1', '--format=%cs-%h'], { cwd: packagePath(), encoding: 'utf8' }).trim();
  if (setNames().includes(commit)) throw new Error(`The set ${commit} exists already, and a set is never rewritten.`);
  return commit;
}

/** Helpers that define scenarios on this cluster. If all pass, the histories of all its runs are saved as a new set. */
export function useRecorder(cluster) {
  const set = newSetName();
  const recordings: Recording[] = [];
  const begun: { title: string; at: Date }[] = [];
  let unfinished = 0;
  let failed = false;

  async function record({ workflowId, runId }, moment?: string): Promise<string> {
    const handle = cluster.temporal.workflow.getHandle(workflowId, runId);
    // In this order, a run that counts as open was open when its history was read.
    const history = anonymous(JSON.parse(historyToJSON(await handle.fetchHistory())));
    const { type: workflow, status, startTime } = await handle.describe();
    const title = [begun.findLast(({ at }) => at <= startTime).title, moment].filter(Boolean).join(': ');
    expect(tracesIn(history)).toEqual([]);
    recordings.push({ title, workflow, workflowId, status: status.name, history });
    return status.name;
  }

  /** Records the history of a run that waits. */
  const midRun = async (run, moment: string): Promise<void> => expect(await record(run, moment)).toBe('RUNNING');

  return {
    cluster,
    midRun,
    scenario(title: string, body: () => Promise<unknown>): void {
      unfinished++;
      test(title, async () => {
        begun.push({ title, at: new Date() });
        cluster.configure({});
        // Jest says nothing until the end, and after one failure there will be no set.
        if (failed) throw new Error('An earlier scenario failed.');
        failed = true;
        await body();
        failed = false;
        unfinished--;
      });
    },
    /** Records the history once the run says that it waits for this. */
    async waitsFor(run, what: string): Promise<void> {
      const { phase } = await run.when(({ waiting }) => waiting.some((wait) => wait.for.includes(what)));
      await midRun(run, `${phase}, for ${what}`);
    },
    async blockedBy(run, type: string) {
      const blocker = await run.blockedBy(type);
      await midRun(run, `${(await run.status()).phase}, blocked by ${type}`);
      return blocker;
    },
    /** Cuts off the matching requests, until the function that it gives is called. */
    cutOff: (match = (() => true) as (request) => unknown) => cluster.proxy.always(match, (_, { drop }) => drop()),

    /** Comes after the last scenario. */
    save(): void {
      test(`the set ${set} is saved`, async () => {
        expect({ unfinished }).toEqual({ unfinished: 0 });
        const cleanUps = 'WorkflowType = "cleanUpAfterRun" AND ExecutionStatus = "Running"';
        await eventually(async () => (await cluster.temporal.workflow.count(cleanUps)).count === 0, 300_000);
        for await (const run of cluster.temporal.workflow.list()) await record(run);
        addSet(set, recordings);
      }, 600_000);
    },
  };
}

export type Recorder = ReturnType<typeof useRecorder>;
