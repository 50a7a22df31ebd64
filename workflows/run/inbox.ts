import { condition, setDefaultSignalHandler, setDefaultUpdateHandler, setHandler } from '@temporalio/workflow';
import { HauloutError } from '../../core/base/errors.js';
import { didYouMean } from '../../core/base/input/suggest.js';
import { validate } from '../../core/base/input/validate.js';
import { type Decision, decisionSchema, type Verdict, verdictSchema } from '../../core/contract/messages.js';
import { burnInCompleted, submitVerdict, submitWork, workCompleted } from '../messages.js';
import type { Board } from './board.js';
import { asTemporalFailure, refusing } from './failure.js';

interface Slot<T> {
  name?: string;
  requireToken?: boolean;
  answer?: T;
}

/** Gives the call that delivers a payload, or throws why it does not count. */
type Admit = (payload: unknown) => () => void;

/** The signals by which people end a wait. One counts only while the run waits for it. */
export class Inbox {
  private readonly verdicts = new Set<Slot<Verdict>>();
  private readonly work = new Set<Slot<Decision>>();
  /** Verdicts of testers who saw the token on the Node before the run heard that it was written. */
  private readonly early: Verdict[] = [];
  /** With several checks, a repeated verdict must not pass for the last one that is open. */
  private onlyOneVerdict = true;

  constructor(private readonly board: Board) {
    const kinds = [
      {
        signal: burnInCompleted,
        update: submitVerdict,
        admit: this.admitVerdict,
        description:
          'The verdict of the burn-in: {"passed": true} or {"passed": false}. Optional: by, note, check, token.',
      },
      {
        signal: workCompleted,
        update: submitWork,
        admit: this.admitWork,
        description: 'The manual step is done. It needs no payload. Optional: by, note.',
      },
    ];
    for (const { signal, update, admit, description } of kinds) {
      setHandler(signal, (payload) => this.receive(signal.name, admit, payload), {
        description,
      });
      const deliver = (payload: unknown): string => {
        admit(payload)();
        return `${signal.name} counted for ${board.record.node}.`;
      };
      setHandler(update, refusing<[Decision?], string>(deliver), {
        description: `As the signal ${signal.name}, but says at once if it does not count.`,
        validator: refusing<[Decision?], undefined>((payload) => void admit(payload)),
      });
    }
    const names = kinds.map(({ signal }) => signal.name);
    setDefaultUpdateHandler((name) => {
      throw asTemporalFailure({ type: 'NotWaiting', message: `A ${board.record.workflow} run has no update ${name}.` });
    });
    setDefaultSignalHandler((name) => board.ignore(name, `There is no such signal (${didYouMean(name, names)}).`));
  }

  verdict(slot: Slot<Verdict>): Promise<Verdict> {
    this.onlyOneVerdict = this.verdicts.size === 0;
    const answer = this.answer(this.verdicts, { ...slot });
    // A turn later, every check of the burn-in has opened.
    void Promise.resolve().then(() => {
      for (const verdict of this.early.splice(0)) this.receive(burnInCompleted.name, this.admitVerdict, verdict);
    });
    return answer;
  }

  workDone(): Promise<Decision> {
    return this.answer(this.work, {});
  }

  private async answer<T>(slots: Set<Slot<T>>, slot: Slot<T>): Promise<T> {
    slots.add(slot);
    try {
      await condition(() => slot.answer !== undefined);
      return slot.answer as T;
    } finally {
      slots.delete(slot);
    }
  }

  private receive(signal: string, admit: Admit, payload: unknown): void {
    try {
      admit(payload)();
    } catch (error) {
      if (!(error instanceof HauloutError)) throw error;
      this.board.ignore(signal, error.message);
    }
  }

  private open<T>(slots: Set<Slot<T>>, what: string): [Slot<T>, ...Slot<T>[]] {
    const [first, ...rest] = [...slots].filter(({ answer }) => answer === undefined);
    if (first) return [first, ...rest];
    const { phase } = this.board.record;
    throw new HauloutError('NotWaiting', `The run is in the phase ${phase}, and is not waiting for ${what}.`);
  }

  private readonly admitWork: Admit = (payload) => {
    const answer = validate(decisionSchema, payload ?? {}, 'The payload');
    const [slot] = this.open(this.work, 'a manual step');
    return () => (slot.answer = answer);
  };

  private readonly admitVerdict: Admit = (payload) => {
    const answer = validate(verdictSchema, payload ?? {}, 'The payload');
    if (answer.token !== undefined && answer.token === this.board.token && this.board.record.phase === 'uncordoning') {
      return () => this.early.push(answer);
    }
    const open = this.open(this.verdicts, 'a verdict');
    const slot =
      answer.check === undefined && this.onlyOneVerdict ? open[0] : open.find(({ name }) => name === answer.check);
    if (!slot) {
      const names = open.map(({ name }) => name ?? 'one with no name').join(', ');
      throw new HauloutError('UnknownCheck', `The verdict must name in "check" a check that waits: ${names}.`);
    }
    if (answer.token === undefined ? slot.requireToken : answer.token !== this.board.token) {
      const problem = answer.token === undefined ? 'has no token' : 'has a stale token';
      throw new HauloutError('StaleToken', `The verdict ${problem}. It needs this attempt's, from status or the Node.`);
    }
    return () => (slot.answer = answer);
  };
}
