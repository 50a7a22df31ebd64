import { condition, patched, setHandler, workflowInfo } from '@temporalio/workflow';
import type { RunStart } from '../../activities/run/begin.js';
import { HauloutError } from '../../core/base/errors.js';
import type { WantedSlot } from '../../core/budget/grant.js';
import type { SlotRequest, SlotResponse } from '../../core/budget/state.js';
import { slotsAnswered } from '../messages.js';
import { call } from '../run/call.js';
import type { NodeInput, Run } from '../run/run.js';
import { unless } from '../run/scopes.js';

export const askOf = ({ version, wants }: Pick<SlotRequest, 'version' | 'wants'>): SlotRequest => {
  const { workflowId, firstExecutionRunId: asker } = workflowInfo();
  return { workflowId, asker, version, wants };
};

/** Anyone can send a signal, and the keeper's may be for an earlier run with this workflow ID. */
export const isOurs = (answer?: SlotResponse): answer is SlotResponse =>
  answer?.asker === workflowInfo().firstExecutionRunId;

function onAnswer(handler: (answer: SlotResponse) => void): void {
  const hear = (answer?: SlotResponse): void => {
    if (isOurs(answer)) handler(answer);
  };
  setHandler(slotsAnswered, hear, {
    description: "For Haulout's own keeper of the budget.",
  });
}

/** The slot of a run on one node. */
export class Slot {
  private asked = false;

  constructor(private readonly run: Run) {}

  /** Queues with no lock and no hold. The node may change in any way meanwhile, so the run begins again after. */
  async beginInTurn(input: NodeInput): Promise<RunStart> {
    const { run } = this;
    const { found: before } = await run.begin(input);
    await this.take({});
    run.board.enter('holding');
    const beginning = await run.begin(input);
    const { taints, cordoned, hold } = beginning.found;
    // Either would have given it a slot for nothing. A hold with a record is refused later, with its holder's name.
    if ((taints.length > 0 && !hold) || (cordoned && !before.cordoned)) {
      throw new HauloutError(
        'AlreadyHeld',
        `Someone took ${input.node} out of service while the run was queued. Nothing was changed.`,
      );
    }
    return beginning;
  }

  /** A person's run queues only on a control-plane node. Gives whether it had to wait. */
  async takeForPerson(held: boolean): Promise<boolean> {
    const queues = this.run.beginning.controlPlane === true && patched('control-plane-queue');
    return queues && this.take({ held, person: true });
  }

  /** Gives whether it had to wait. */
  async take(terms: Pick<WantedSlot, 'held' | 'person'>): Promise<boolean> {
    const { run } = this;
    const { node, uid, cluster } = run.claim;
    let answer = undefined as SlotResponse | undefined;
    let waited = false as boolean;
    const settled = (): boolean => answer?.refused.length === 0;
    onAnswer((latest) => {
      if (settled()) return;
      answer = latest;
      waited ||= !settled();
      run.board.show(
        this,
        latest.refused.map(({ blocker }) => blocker),
      );
      run.board.publish();
    });
    this.asked = true;
    const input = { cluster, run: run.claim.run, ask: askOf({ version: 1, wants: [{ node, uid, ...terms }] }) };
    const stand = (): Promise<never> =>
      call(run.board, { summary: `Queue for ${node}`, long: true }, (a) => a.standInQueue(input));
    const wait = (): Promise<void> => unless(stand, () => condition(settled));
    const what = terms.person ? 'the other control-plane nodes to be in service' : "a slot of the cluster's budget";
    try {
      await run.phase('queued', () => run.board.waiting({ for: what }, () => (run.owns ? run.guarded(wait) : wait())));
    } finally {
      onAnswer(() => undefined);
      run.board.show(this, []);
    }
    if (!answer?.granted.includes(uid)) {
      throw new HauloutError('NodeNotFound', `${node} was deleted from the cluster while the run was queued.`);
    }
    return waited;
  }

  /** The drain may have taken hours, and the work may take this node's member of etcd down. */
  async awaitPeers(): Promise<void> {
    const { run } = this;
    if (!run.beginning.controlPlane || !patched('peers-before-work')) return;
    await run.watching('the other control-plane nodes to be Ready', (watch) =>
      watch.follow({ summary: 'Check the control plane' }, (a, pass) => a.awaitPeers({ ...run.claim, ...pass })),
    );
  }

  /** The keeper also takes back the slot of a run that ends without this. */
  async giveBack(): Promise<void> {
    if (!this.asked) return;
    const { cluster, run } = this.run.claim;
    await this.run.write('Give the slot back', (a) =>
      a.askBudget({ cluster, run, ask: askOf({ version: 2, wants: [] }) }),
    );
  }
}
