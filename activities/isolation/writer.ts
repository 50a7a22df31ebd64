import type { Blocker } from '../../core/base/blockers.js';
import { messageOf } from '../../core/base/errors.js';
import { mergePatch } from '../../core/base/kubernetes/merge-patch.js';
import type { PolicyWrite } from '../../core/isolation/plan.js';
import { POLICY_NAME } from '../../core/isolation/policy.js';
import type { KubernetesApi } from '../clients/kubernetes/api.js';
import { hasStatus } from '../clients/kubernetes/errors.js';
import { NETWORK_POLICIES } from '../clients/kubernetes/resources.js';

const BATCH_SIZE = 16;
/** Time for the watch to show a write. It also paces a fight with another controller. */
const PAUSE_MS = 1000;
const LONGEST_PAUSE_MS = 30_000;

interface Attempt {
  retryAt: number;
  failures: number;
  problem?: string;
}

/** Writes policies a few at a time. A namespace that refuses is tried less and less often, and holds up no other. */
export class PolicyWriter {
  private readonly attempts = new Map<string, Attempt>();

  constructor(private readonly api: KubernetesApi) {}

  /** Sends the next batch of these writes. Returns the current refusals, and when to be called again. */
  async writeNext(writes: PolicyWrite[]): Promise<{ refused: Blocker[]; wakeAt: number }> {
    const wanted = new Set(writes.map(({ namespace }) => namespace));
    for (const [namespace, { retryAt, problem }] of this.attempts) {
      if (!wanted.has(namespace) && (problem !== undefined || retryAt <= Date.now())) this.attempts.delete(namespace);
    }
    const dueAt = ({ namespace }: PolicyWrite): number => this.attempts.get(namespace)?.retryAt ?? 0;
    const due = writes.filter((write) => dueAt(write) <= Date.now()).sort((a, b) => dueAt(a) - dueAt(b));
    await Promise.all(due.slice(0, BATCH_SIZE).map((write) => this.attempt(write)));
    return {
      refused: writes.flatMap(({ namespace }) => this.refusal(namespace)),
      wakeAt: writes.reduce((earliest, write) => Math.min(earliest, dueAt(write)), Infinity),
    };
  }

  private refusal(namespace: string): Blocker[] {
    const message = this.attempts.get(namespace)?.problem;
    const fix = 'The reconciler keeps trying, and goes on by itself once this is cured.';
    const object = `${namespace}/${POLICY_NAME}`;
    return message ? [{ type: 'WriteRefused', object, message, fix, needsDecision: false }] : [];
  }

  private async attempt(write: PolicyWrite): Promise<void> {
    const problem = await this.send(write).catch((error: unknown) => {
      this.api.signal.throwIfAborted();
      // Someone got in between, or the namespace is going. The watches will show what is left to do.
      const overtaken = hasStatus(error, 404, 409) || (hasStatus(error, 403) && error.hasCause('NamespaceTerminating'));
      return overtaken ? undefined : messageOf(error).slice(0, 500);
    });
    const failures = problem ? (this.attempts.get(write.namespace)?.failures ?? 0) + 1 : 0;
    const retryAt = Date.now() + Math.min(PAUSE_MS * 2 ** failures, LONGEST_PAUSE_MS);
    this.attempts.set(write.namespace, { retryAt, failures, problem });
  }

  /** Sends one write. Returns a problem if it was accepted, but admission stored something else. */
  private async send(write: PolicyWrite): Promise<string | undefined> {
    const { namespace } = write;
    const address = { namespace, name: POLICY_NAME };
    if (write.verb === 'delete') {
      await this.api.delete(NETWORK_POLICIES, address, { preconditions: write.preconditions });
      return undefined;
    }
    const stored = await (write.verb === 'create'
      ? this.api.create(NETWORK_POLICIES, { namespace }, write.body)
      : this.api.patch(NETWORK_POLICIES, address, write.body));
    return mergePatch(stored.spec, write.spec) === undefined
      ? undefined
      : 'admission changes the policy as it is stored';
  }
}
