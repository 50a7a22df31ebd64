import { unique } from '../support/workloads.js';
import type { Message, Run } from './checker/journal.js';
import type { Experiment } from './experiment.js';
import { follow, startOnce, tryWithDeadline } from './follow.js';
import { ACTS, ALLOWED_OUTCOMES, kubectl } from './operator.js';
import type { Script } from './scripts.js';

const PODS = {
  web: (fixture) => fixture.deployment('web', 2).then(() => fixture.budget('web', 'web', { maxUnavailable: 1 })),
  single: (fixture) => fixture.deployment('single').then(() => fixture.budget('single', 'single', { minAvailable: 1 })),
  db: (fixture) => fixture.statefulSet('db'),
  bare: (fixture) => fixture.barePod('bare'),
};

/** After these a person retries. After any other end the hold is not the run's, and they start anew. */
const RETRIED = ['BurnInFailed', 'OutcomeUnknown', 'CANCELLED', 'TERMINATED'];

/** One node with its pods, and the runs that it takes to see a script through. */
export class Lifecycle {
  readonly node = unique('node');
  private readonly by = unique('ann');
  private fixture;
  private readonly handles = [];
  private current;
  private readonly others: Promise<unknown>[] = [];
  private readonly waitsSeen = new Set<string>();
  private moments = 0;
  private over = false;
  private outageCame = false;

  constructor(
    readonly experiment: Experiment,
    private readonly script: Script,
    private readonly timeoutMs: number,
  ) {}

  async run(): Promise<void> {
    const { experiment, script } = this;
    await experiment.setUps.shared(async () => {
      this.fixture = await experiment.cluster.createFixture();
      await this.fixture.addNode({ name: this.node });
      await Promise.all(script.pods.map((kind) => PODS[kind](this.fixture)));
      await this.fixture.addNode();
    });
    let attemptInput: object = {};
    for (let attempt = 0; attempt < script.attempts; attempt++) {
      const { outcome, runId } = await this.maintain({ by: this.by, ...attemptInput }, attempt, true);
      if (['COMPLETED', 'STUCK'].includes(outcome)) break;
      const retry = RETRIED.includes(outcome) && !(outcome === 'CANCELLED' && script.act.name !== 'cancel');
      attemptInput = retry ? { retryOf: runId, assume: 'done' } : { takeOver: true };
    }
    this.over = true;
    // Its moment may never have come, and the other lifecycles can still meet it.
    this.others.push(this.causeOutage());
    await Promise.all(this.others);
  }

  removeFixture(): Promise<void> {
    return this.experiment.setUps.shared(() => this.fixture.close());
  }

  isNamedIn(text: string): boolean {
    return [this.node, this.fixture?.namespace, ...this.handles.map(({ runId }) => runId)].some(
      (name) => name && text.includes(name),
    );
  }

  /** Counts one more write or wait of the run, and starts what the script has for that number. */
  async moment(): Promise<void> {
    const { act, outage } = this.script;
    if (this.over || !this.current) return;
    const moment = ++this.moments;
    if (outage?.moment === moment) this.others.push(this.causeOutage());
    if (act?.moment !== moment) return;
    this.experiment.countFault(`operator: ${act.name}`);
    const acting = Promise.resolve(ACTS[act.name](this));
    this.others.push(acting);
    await acting;
  }

  async onCall(): Promise<void> {
    if (this.script.outage?.moment === 'call') await this.causeOutage();
  }

  private async causeOutage(): Promise<void> {
    if (!this.script.outage || this.outageCame) return;
    this.outageCame = true;
    await this.experiment.causeOutage(this.script.outage.name);
  }

  /** A person's hold or release, which goes on beside the run. */
  startHoldOrRelease(workflow: string, input: { by: string; reason?: string }): void {
    const allowedOutcomes = workflow === 'releaseNode' ? ['NotHeld', 'HeldMeanwhile'] : [];
    const start = () => startOnce(this.experiment, workflow, [{ node: this.node, ...input }]);
    this.others.push(this.followRecorded({ workflow, by: input.by, allowedOutcomes }, start, () => undefined));
  }

  /** Starts someone else's run on the same node. */
  startRival(): void {
    this.others.push(this.maintain({ by: unique('bob'), takeOver: true }, 0, false));
  }

  /** Sends a message to the current run, and does not wait: an update is answered only after the paused write. */
  steer(what: Message['what'], send: (handle) => Promise<unknown>): void {
    this.others.push(this.sendRecorded(what, this.current, () => send(this.current)));
  }

  private sendRecorded(what: Message['what'], { runId }, send: () => Promise<unknown>): Promise<unknown> {
    this.experiment.journal.messages.push({ what, node: this.node, runId, at: Date.now() });
    return tryWithDeadline(this.experiment, send);
  }

  private async followRecorded(entry: Partial<Run>, start, answer): Promise<Run> {
    const run = { ...entry, node: this.node, startedAt: Date.now() } as Run;
    const handle = await start();
    this.handles.push(handle);
    this.experiment.journal.runs.push(Object.assign(run, { runId: handle.runId }));
    return Object.assign(
      run,
      await follow(this.experiment, handle, this.timeoutMs, (status) => answer(handle, status)),
    );
  }

  private maintain(attemptInput, attempt: number, own: boolean): Promise<Run> {
    const { probe, verdicts, act, pods, ...script } = this.script;
    const passed = verdicts?.[attempt] ?? verdicts?.at(-1);
    const steps = (names) => names.map((name) => (name === 'manual' ? name : { command: { name } }));
    const checks = [probe && { job: { image: this.experiment.cluster.image, command: [probe] } }, verdicts && 'signal'];
    const input = {
      node: this.node,
      reason: 'chaos',
      ...attemptInput,
      drain: { surge: pods.includes('single') },
      before: steps(script.before),
      work: steps(script.work),
      finally: steps(script.finally),
      burnIn: { checks: checks.filter(Boolean) },
    };
    const allowedOutcomes = [
      ...(act ? ALLOWED_OUTCOMES[act.name] : []),
      // The release of a terminated run may land after it, and then its retry has no hold to go on under.
      ...(act?.name === 'terminate' && attemptInput.retryOf ? ['HoldLost'] : []),
      ...(probe === 'false' || passed === false ? ['BurnInFailed'] : []),
      // Nothing can tell whether a call that was cut short took effect.
      ...(script.work.includes('call') || script.finally.length > 0 ? ['OutcomeUnknown'] : []),
    ];
    const entry = {
      workflow: 'maintainNode',
      ...attemptInput,
      needsProbe: !!probe,
      needsVerdict: !!verdicts,
      allowedOutcomes,
    };
    const origin = own && attempt === 0 && script.slot ? [{ slot: script.slot }] : [];
    const start = async () => {
      const handle = await startOnce(this.experiment, 'maintainNode', [input, ...origin]);
      if (own) this.current = handle;
      return handle;
    };
    return this.followRecorded(entry, start, (handle, status) => this.answer(handle, status, passed));
  }

  /** Does what the run's status asks a person to do. */
  private async answer(handle, { waiting, blockers, token }, passed?: boolean): Promise<void> {
    for (const { send } of waiting.filter(({ send }) => send)) {
      const wait = `${handle.runId} ${send.signal}`;
      if (!this.waitsSeen.has(wait)) await (this.waitsSeen.add(wait), this.moment());
      const [what, payload] =
        send.signal === 'workCompleted' ? ['work', {}] : [passed ? 'pass' : 'fail', { passed, token }];
      await this.sendRecorded(what as Message['what'], handle, () => handle.signal(send.signal, payload));
    }
    for (const { type, object: pod } of blockers) {
      if (type === 'ForeignCordon') await kubectl(this, 'uncordon');
      if (type === 'Unmanaged')
        await this.sendRecorded('waive', handle, () =>
          handle.executeUpdate('allow', { args: [{ pod, blocker: type }] }),
        );
    }
  }
}
