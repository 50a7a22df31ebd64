import { unique } from '../support/workloads.js';
import type { Ask, Run } from './checker/journal.js';
import { briefly, follow, startOnce } from './follow.js';
import { ACTS, EXCUSES, kubectl } from './operator.js';
import type { Script } from './scripts.js';
import type { Stage } from './stage.js';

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
    readonly stage: Stage,
    private readonly script: Script,
    private readonly timeoutMs: number,
  ) {}

  async play(): Promise<void> {
    const { stage, script } = this;
    await stage.setUps.pass(async () => {
      this.fixture = await stage.cluster.createFixture();
      await this.fixture.addNode({ name: this.node });
      await Promise.all(script.pods.map((kind) => PODS[kind](this.fixture)));
      await this.fixture.addNode();
    });
    let terms: object = {};
    for (let attempt = 0; attempt < script.attempts; attempt++) {
      const { outcome, runId } = await this.maintain({ by: this.by, ...terms }, attempt, true);
      if (['COMPLETED', 'STUCK'].includes(outcome)) break;
      const retry = RETRIED.includes(outcome) && !(outcome === 'CANCELLED' && script.act.name !== 'cancel');
      terms = retry ? { retryOf: runId, assume: 'done' } : { takeOver: true };
    }
    this.over = true;
    // Its moment may never have come, and the other lifecycles can still meet it.
    this.others.push(this.causeOutage());
    await Promise.all(this.others);
  }

  clearAway(): Promise<void> {
    return this.stage.setUps.pass(() => this.fixture.close());
  }

  isNamedIn(text: string): boolean {
    return [this.node, this.fixture?.namespace, ...this.handles.map(({ runId }) => runId)].some(
      (name) => name && text.includes(name),
    );
  }

  async moment(): Promise<void> {
    const { act, outage } = this.script;
    if (this.over || !this.current) return;
    const moment = ++this.moments;
    if (outage?.moment === moment) this.others.push(this.causeOutage());
    if (act?.moment !== moment) return;
    this.stage.count(`operator: ${act.name}`);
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
    await this.stage.cause(this.script.outage.name);
  }

  /** A person's hold or release, which goes on beside the run. */
  errand(workflow: string, input: { by: string; reason?: string }): void {
    const excuses = workflow === 'releaseNode' ? ['NotHeld', 'HeldMeanwhile'] : [];
    const start = () => startOnce(this.stage, workflow, [{ node: this.node, ...input }]);
    this.others.push(this.journalled({ workflow, by: input.by, excuses }, start, () => undefined));
  }

  rival(): void {
    this.others.push(this.maintain({ by: unique('bob'), takeOver: true }, 0, false));
  }

  /** An update is answered only between activities, so the held write does not wait for it. */
  steer(what: Ask['what'], send: (handle) => Promise<unknown>): void {
    this.others.push(this.ask(what, this.current, () => send(this.current)));
  }

  private ask(what: Ask['what'], { runId }, send: () => Promise<unknown>): Promise<unknown> {
    this.stage.journal.asks.push({ what, node: this.node, runId, at: Date.now() });
    return briefly(this.stage, send);
  }

  private async journalled(facts: Partial<Run>, start, answer): Promise<Run> {
    const run = { ...facts, node: this.node, startedAt: Date.now() } as Run;
    const handle = await start();
    this.handles.push(handle);
    this.stage.journal.runs.push(Object.assign(run, { runId: handle.runId }));
    return Object.assign(run, await follow(this.stage, handle, this.timeoutMs, (status) => answer(handle, status)));
  }

  private maintain(terms, attempt: number, own: boolean): Promise<Run> {
    const { probe, verdicts, act, pods, ...script } = this.script;
    const passed = verdicts?.[attempt] ?? verdicts?.at(-1);
    const steps = (names) => names.map((name) => (name === 'manual' ? name : { command: { name } }));
    const checks = [probe && { job: { image: this.stage.cluster.image, command: [probe] } }, verdicts && 'signal'];
    const input = {
      node: this.node,
      reason: 'chaos',
      ...terms,
      drain: { surge: pods.includes('single') },
      before: steps(script.before),
      work: steps(script.work),
      finally: steps(script.finally),
      burnIn: { checks: checks.filter(Boolean) },
    };
    const excuses = [
      ...(act ? EXCUSES[act.name] : []),
      // The release of a terminated run may land after it, and then its retry has no hold to go on under.
      ...(act?.name === 'terminate' && terms.retryOf ? ['HoldLost'] : []),
      ...(probe === 'false' || passed === false ? ['BurnInFailed'] : []),
      // Nothing can tell whether a call that was cut short took effect.
      ...(script.work.includes('call') || script.finally.length > 0 ? ['OutcomeUnknown'] : []),
    ];
    const facts = { workflow: 'maintainNode', ...terms, needsProbe: !!probe, needsVerdict: !!verdicts, excuses };
    const origin = own && attempt === 0 && script.slot ? [{ slot: script.slot }] : [];
    const start = async () => {
      const handle = await startOnce(this.stage, 'maintainNode', [input, ...origin]);
      if (own) this.current = handle;
      return handle;
    };
    return this.journalled(facts, start, (handle, status) => this.answer(handle, status, passed));
  }

  private async answer(handle, { waiting, blockers, token }, passed?: boolean): Promise<void> {
    for (const { send } of waiting.filter(({ send }) => send)) {
      const wait = `${handle.runId} ${send.signal}`;
      if (!this.waitsSeen.has(wait)) await (this.waitsSeen.add(wait), this.moment());
      const [what, payload] =
        send.signal === 'workCompleted' ? ['work', {}] : [passed ? 'pass' : 'fail', { passed, token }];
      await this.ask(what as Ask['what'], handle, () => handle.signal(send.signal, payload));
    }
    for (const { type, object: pod } of blockers) {
      if (type === 'ForeignCordon') await kubectl(this, 'uncordon');
      if (type === 'Unmanaged')
        await this.ask('waive', handle, () => handle.executeUpdate('allow', { args: [{ pod, blocker: type }] }));
    }
  }
}
