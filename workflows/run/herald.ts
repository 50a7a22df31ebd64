import { CancellationScope, condition } from '@temporalio/workflow';
import { durationMs } from '../../core/base/duration.js';
import { blockedNotice, endNotice, waitingNotice } from '../../core/contract/notices.js';
import type { Phase, Wait } from '../../core/contract/record.js';
import type { Notice } from '../../core/notify/notice.js';
import { NoticeThrottle } from '../../core/notify/pacing.js';
import { NOTIFY_DEFAULTS, type NotifySettings, receiversOf } from '../../core/notify/settings.js';
import { notify } from '../notify.js';
import type { Board } from './board.js';

/** Sends the notices of one run on a node. Only a run whose settings have `notify` has one. */
export class Herald {
  private current?: { phase: Phase; pacing: NoticeThrottle };
  private readonly handedOver: Promise<void>[] = [];
  private ended = false;

  constructor(
    private readonly board: Pick<Board, 'record' | 'blockers' | 'status'>,
    private readonly settings: NotifySettings,
  ) {
    if (receiversOf(settings, 'blocked').length > 0) void CancellationScope.nonCancellable(() => this.tellOfBlockers());
  }

  blockersChanged(): void {
    const { phase } = this.board.record;
    if (this.current?.phase !== phase) {
      this.current = {
        phase,
        pacing: new NoticeThrottle(durationMs(this.settings.blockedFor ?? NOTIFY_DEFAULTS.blockedFor)),
      };
    }
    this.current.pacing.observe(this.board.blockers, Date.now());
  }

  waitsFor(wait: Wait): void {
    if (wait.send) this.send(waitingNotice(this.board.record, wait));
  }

  /** Resolves once every notice has a workflow of its own, which is when the run may close. */
  async end(routine: boolean): Promise<void> {
    this.ended = true;
    this.send(endNotice(this.board.record, routine));
    await Promise.all(this.handedOver);
  }

  private send(notice: Notice): void {
    this.handedOver.push(notify({ notify: this.settings }, notice));
  }

  private get due(): number {
    return (this.ended ? undefined : this.current?.pacing.dueAt) ?? Infinity;
  }

  /** A timer is left to run when its blocker goes, so that flapping adds nothing to the history. */
  private async tellOfBlockers(): Promise<never> {
    for (;;) {
      const { due } = this;
      const sooner = (): boolean => this.due < due;
      if (due === Infinity) await condition(sooner);
      else if (due > Date.now()) await condition(sooner, due - Date.now(), { summary: 'Time to tell of blockers' });
      else {
        this.current?.pacing.markSent(Date.now());
        this.send(blockedNotice(this.board.status()));
      }
    }
  }
}
