import pLimit from 'p-limit';
import type { Blocker } from '../../core/base/blockers.js';
import { nameOf } from '../../core/base/kubernetes/objects.js';
import { budgetVersion } from '../../core/drain/disruption-budgets.js';
import { EvictionReservations, RESERVATION_MS } from '../../core/drain/reservations.js';
import type { Removal, SentEvictions } from '../../core/drain/round.js';
import type { KubernetesApi } from '../clients/kubernetes/api.js';
import { ApiError } from '../clients/kubernetes/errors.js';
import { PODS } from '../clients/kubernetes/resources.js';

/** Each request in flight needs a connection, and a TLS handshake costs more than an eviction. */
const CONCURRENCY = 8;
const FIRST_PAUSE_MS = 1000;
const LONGEST_PAUSE_MS = 60_000;

/** Shared by all drains of this process, so that they do not race for the disruptions that a budget allows. */
const reservations = new EvictionReservations();

/** An eviction that Kubernetes refused, and its backoff. */
interface Refusal {
  /** The version of the PodDisruptionBudget at the time. Once that changes, the eviction is retried at once. */
  budget?: string;
  pauseMs: number;
  until: number;
  blocker: Blocker;
}

/** Sends the evictions and deletions of one `evictPods` call, and retries refused ones with a backoff. */
export class Evictor implements SentEvictions {
  readonly removed = new Set<string>();
  readonly spent = new Map<string, number>();
  private readonly attempted = new Set<string>();
  private readonly refusals = new Map<string, Refusal>();

  constructor(
    private readonly api: KubernetesApi,
    private readonly gracePeriod: number | undefined,
  ) {}

  /** Sends the removals that are due. Returns the current refusals as blockers, and when to be called again. */
  async send(removals: Removal[]): Promise<{ blockers: Blocker[]; wakeAt: number }> {
    const began = Date.now();
    const due = removals.filter((removal) => this.isDue(removal, began));
    const sent = await pLimit(CONCURRENCY).map(due, (removal) => this.reserveAndRemove(removal));
    const standing = removals.flatMap(({ pod, how }) => (how === 'evict' && this.refusals.get(pod.metadata.uid)) || []);
    return {
      blockers: standing.map(({ blocker }) => blocker),
      wakeAt: Math.min(
        ...standing.map(({ until }) => until).filter((until) => until > began),
        sent.every(Boolean) ? Infinity : Date.now() + RESERVATION_MS,
      ),
    };
  }

  private isDue({ pod, how, budget }: Removal, now: number): boolean {
    if (how !== 'evict') return !this.attempted.has(`${how} ${pod.metadata.uid}`);
    const refusal = this.refusals.get(pod.metadata.uid);
    return !refusal || now >= refusal.until || refusal.budget !== (budget && budgetVersion(budget));
  }

  /** Returns false, and sends nothing, if other drains have reserved all that the pod's budget allows. */
  private async reserveAndRemove(removal: Removal): Promise<boolean> {
    const { pod, how, budget } = removal;
    const giveBack = how === 'evict' && budget ? reservations.take(budget, Date.now()) : () => undefined;
    if (!giveBack) return false;
    await this.remove(removal).finally(() => this.removed.has(pod.metadata.uid) || giveBack());
    return true;
  }

  private async remove(removal: Removal): Promise<void> {
    const { pod, how, budget } = removal;
    const { namespace, name, uid } = pod.metadata;
    const grace = this.gracePeriod !== undefined && this.gracePeriod >= 0 ? this.gracePeriod : undefined;
    const deleteOptions = { preconditions: { uid }, gracePeriodSeconds: how === 'force' ? 0 : grace };
    this.attempted.add(`${how} ${uid}`);
    try {
      if (how === 'delete' || how === 'force') {
        await this.api.delete(PODS, { namespace, name }, deleteOptions);
      } else {
        const eviction = { apiVersion: 'policy/v1', kind: 'Eviction', metadata: { namespace, name }, deleteOptions };
        await this.api.create(PODS, { namespace, name, subresource: 'eviction' }, eviction);
      }
      this.removed.add(uid);
      this.refusals.delete(uid);
      if (budget) this.spent.set(budgetVersion(budget), (this.spent.get(budgetVersion(budget)) ?? 0) + 1);
    } catch (error) {
      const refusable = how === 'evict' || how === 'ask';
      if (!(error instanceof ApiError) || !refusable || error.code === 401 || error.lacksPermission) throw error;
      // Gone, or going with its namespace.
      if (error.hasCause('NamespaceTerminating') || (error.status.details?.kind === 'pods' && error.code === 404))
        this.removed.add(uid);
      else if (how === 'evict') this.recordRefusal(removal, error);
    }
  }

  /** Doubles the pod's backoff. After a 409 the pod was mostly replaced, which its watch will show in time. */
  private recordRefusal({ pod, budget }: Removal, error: ApiError): void {
    const { uid } = pod.metadata;
    const pauseMs = Math.min((this.refusals.get(uid)?.pauseMs ?? FIRST_PAUSE_MS / 2) * 2, LONGEST_PAUSE_MS);
    const byBudget = error.hasCause('DisruptionBudget');
    const causes = error.status.details?.causes?.map(({ message }) => message).join('; ');
    this.refusals.set(uid, {
      pauseMs,
      until: Date.now() + pauseMs,
      budget: budget && budgetVersion(budget),
      blocker: {
        type: byBudget ? 'DisruptionBudget' : 'EvictionRefused',
        object: nameOf(pod),
        uid,
        needsDecision: false,
        message: `Kubernetes refuses its eviction: ${(byBudget ? causes : error.status.message) ?? error.code}`,
        fix: 'The eviction is tried again, at growing intervals.',
      },
    });
  }
}
