import { CancellationScope, condition, setHandler } from '@temporalio/workflow';
import { isWaivable, isWaived, type Waiver } from '../core/base/blockers.js';
import { HauloutError } from '../core/base/errors.js';
import { validate } from '../core/base/input/validate.js';
import { type Allow, allowSchema, type Decision, decisionSchema } from '../core/contract/messages.js';
import { UNKNOWN_USER } from '../core/gate/stamp.js';
import { allow, poweredOff } from './messages.js';
import { now } from './run/board.js';
import { asTemporalFailure, type Failure, failureOf, refusing } from './run/failure.js';
import type { Run } from './run/run.js';
import { until } from './run/scopes.js';
import type { Watch } from './run/watch.js';

interface Declaration extends Decision {
  outcome?: 'applied' | Failure;
}

const NOT_DRAINING = { type: 'NotWaiting', message: 'The run is not waiting for a drain.' };

/** What people decide while a drain waits. Each decision restarts the pass, so that it takes effect at once. */
export class DrainDecisions {
  private listening = false;
  private fresh = false;
  private readonly declarations: Declaration[] = [];

  constructor(
    private readonly run: Run,
    private readonly watch: Watch,
  ) {
    setHandler(allow, refusing(this.waive), {
      description:
        'Waive one blocker for one pod: {"pod": "namespace/name", "blocker": "EmptyDir"}. Optional: by, note.',
      validator: refusing((payload: Allow) => void this.waiverFor(payload)),
    });
    setHandler(poweredOff, this.declare, {
      description:
        'Declare a dead machine powered off, so that Kubernetes deletes its pods and detaches its volumes. ' +
        'If it still runs, data can be corrupted. Optional: by, note.',
      validator: refusing<[Decision?], undefined>((payload) => {
        validate(decisionSchema, payload ?? {}, 'The payload');
        if (!this.listening) throw asTemporalFailure(NOT_DRAINING);
      }),
    });
  }

  async during<T>(wait: () => Promise<T>): Promise<T> {
    this.listening = true;
    try {
      for (;;) {
        this.fresh = false;
        for (const declaration of this.declarations) declaration.outcome ??= await this.applyPoweredOff(declaration);
        const ended = await until(
          () => this.fresh,
          async () => ({ result: await wait() }),
        );
        if (ended) return ended.result;
      }
    } finally {
      this.listening = false;
      for (const declaration of this.declarations.splice(0)) declaration.outcome ??= NOT_DRAINING;
    }
  }

  private waiverFor(payload: unknown): Waiver {
    const { pod, blocker: type, by = UNKNOWN_USER, note } = validate(allowSchema, payload ?? {}, 'The payload');
    const { waivers } = this.run.record;
    const own = this.watch.blockers.filter(isWaivable).filter(({ object }) => object === pod);
    const blocker = own.find((each) => each.type === type);
    if (blocker) return { pod, uid: blocker.uid, blocker: type, by, at: now(), note };
    const repeated = waivers.findLast((waiver) => waiver.pod === pod && waiver.blocker === type);
    if (repeated) return repeated;
    const has = own.length > 0 ? `It has: ${own.map((each) => each.type).join(', ')}.` : 'Nothing blocks it now.';
    throw new HauloutError('NoSuchBlocker', `${pod} has no ${type} blocker in this run. ${has} Nothing was waived.`);
  }

  private readonly waive = (payload: Allow): Waiver => {
    const waiver = this.waiverFor(payload);
    const { waivers } = this.run.record;
    if (isWaived(waivers, { type: waiver.blocker, uid: waiver.uid })) return waiver;
    waivers.push(waiver);
    this.watch.drop((blocker) => isWaived([waiver], blocker));
    this.fresh = true;
    return waiver;
  };

  private readonly declare = async (payload?: Decision): Promise<string> => {
    const declaration: Declaration = { ...payload, outcome: this.listening ? undefined : NOT_DRAINING };
    this.declarations.push(declaration);
    this.fresh = true;
    await CancellationScope.nonCancellable(() => condition(() => declaration.outcome !== undefined));
    if (typeof declaration.outcome === 'object') throw asTemporalFailure(declaration.outcome);
    return `${this.run.record.node} is marked out of service, until Haulout uncordons it or you remove the taint.`;
  };

  private async applyPoweredOff({ by = UNKNOWN_USER, note }: Decision): Promise<'applied' | Failure> {
    const { run } = this;
    const stamp = run.stamp(by);
    try {
      await run.step(`Mark ${run.claim.node} out of service`, (a, claim) => a.markPoweredOff({ ...claim, stamp }));
    } catch (error) {
      const failure = failureOf(error);
      if (failure?.type === 'NodeAlive') return failure;
      throw error;
    }
    run.record.poweredOff = { by, at: now(), note };
    return 'applied';
  }
}
