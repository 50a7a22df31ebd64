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
const AT_ONCE = 8;
const FIRST_PAUSE_MS = 1000;
const LONGEST_PAUSE_MS = 60_000;

const openings = new EvictionReservations();

interface Refusal {
  /** The budget as it was seen at the time. Once that changes, it is worth asking again at once. */
  budget?: string;
  pauseMs: number;
  until: number;
  blocker: Blocker;
}

/** Sends a pass's evictions, and remembers the answers. */
export class Evictor implements SentEvictions {
  readonly removed = new Set<string>();
  readonly spent = new Map<string, number>();
  private readonly attempted = new Set<string>();
  private readonly refusals = new Map<string, Refusal>();

  constructor(
    private readonly api: KubernetesApi,
    private readonly gracePeriod: number | undefined,
  ) {}

  /** Sends what is due. Gives the refusals that stand, and when the next of them is due again. */
  async send(removals: Removal[]): Promise<{ blockers: Blocker[]; wakeAt: number }> {
    const began = Date.now();
    const due = removals.filter((removal) => this.isDue(removal, began));
    const hadTurn = await pLimit(AT_ONCE).map(due, (removal) => this.reserveAndRemove(removal));
    const standing = removals.flatMap(({ pod, how }) => (how === 'evict' && this.refusals.get(pod.metadata.uid)) || []);
    return {
      blockers: standing.map(({ blocker }) => blocker),
      wakeAt: Math.min(
        ...standing.map(({ until }) => until).filter((until) => until > began),
        hadTurn.every(Boolean) ? Infinity : Date.now() + RESERVATION_MS,
      ),
    };
  }

  private isDue({ pod, how, budget }: Removal, now: number): boolean {
    if (how !== 'evict') return !this.attempted.has(`${how} ${pod.metadata.uid}`);
    const refusal = this.refusals.get(pod.metadata.uid);
    return !refusal || now >= refusal.until || refusal.budget !== (budget && budgetVersion(budget));
  }

  /** False where another drain of this process is using the budget's opening. */
  private async reserveAndRemove(removal: Removal): Promise<boolean> {
    const { pod, how, budget } = removal;
    const giveBack = how === 'evict' && budget ? openings.take(budget, Date.now()) : () => undefined;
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

  /** A 409 lands here too. Mostly the pod was replaced, and its watch will say so before the pause ends. */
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
