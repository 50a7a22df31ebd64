// Alertmanager's webhook: what a delivery says, and what of it is written on a Node.
import * as z from 'zod';
import { fingerprint } from '../base/fingerprint.js';
import { objectName } from '../base/input/fields.js';
import type { KubeNode } from '../base/kubernetes/objects.js';
import { compareText, isoTime } from '../base/text.js';
import type { NodeChange } from '../gate/change.js';
import { type TriggerPolicy, triggersFor } from './events.js';
import { type AlertRecord, historyChange, readTriggerHistory } from './history.js';
import { DEFAULT_NODE_LABEL, staleMsOf } from './kinds/alert.js';
import { triggersOf } from './settings.js';

/** Every watcher of Nodes carries them. */
export const MAX_ALERTS = 20;

export const deliverySchema = z.object({
  version: z.literal('4', 'must be "4", the version of the webhook that Haulout knows'),
  alerts: z.array(
    z.object({
      status: z.enum(['firing', 'resolved']),
      labels: z.record(z.string(), z.string()),
      startsAt: z.iso.datetime({ offset: true, error: 'must be a time in RFC 3339' }),
    }),
  ),
});

export type Delivery = z.output<typeof deliverySchema>;

export interface MatchedAlerts {
  /** By the name of the node. */
  byNode: Map<string, AlertRecord[]>;
  /** Why each of the others is of no use. */
  ignored: string[];
}

export function matchAlerts({ alerts }: Delivery, policy: TriggerPolicy, now: number): MatchedAlerts {
  const sorted: MatchedAlerts = { byNode: new Map(), ignored: [] };
  for (const { status, labels, startsAt } of alerts) {
    const name = (labels.alertname ?? '').slice(0, 200);
    const id = fingerprint(Object.entries(labels).toSorted(([a], [b]) => compareText(a, b)));
    const record = {
      id,
      name,
      since: isoTime(Date.parse(startsAt)),
      heardAt: isoTime(now),
      firing: status === 'firing',
    };
    const takers = triggersOf(policy).flatMap(({ name: trigger, when: { alert } }) => {
      const wanted = Object.entries({ ...alert?.labels, alertname: alert?.name });
      return alert && wanted.every(([key, value]) => labels[key] === value) ? [{ trigger, ...alert }] : [];
    });
    if (takers.length === 0) sorted.ignored.push(`${name}: no trigger is for this alert`);
    for (const { trigger, nodeLabel = DEFAULT_NODE_LABEL } of takers) {
      const node = objectName.safeParse(labels[nodeLabel]).data;
      if (node === undefined) sorted.ignored.push(`${name}: its label ${nodeLabel} does not hold the name of a node`);
      else if (!sorted.byNode.get(node)?.push({ trigger, ...record }))
        sorted.byNode.set(node, [{ trigger, ...record }]);
    }
  }
  return sorted;
}

/** Deliveries come late, twice and out of order. A later start is news; of one start, its end is the last word. */
function isNews(heard: AlertRecord, known: AlertRecord | undefined, staleMs: number): boolean {
  if (!known) return true;
  if (heard.since !== known.since) return Date.parse(heard.since) > Date.parse(known.since);
  if (!known.firing || !heard.firing) return known.firing;
  // A repeat only keeps the alert from going stale, which is not worth a write each time.
  return Date.parse(heard.heardAt) - Date.parse(known.heardAt) > staleMs / 10;
}

export function decideRecordAlerts(
  node: KubeNode,
  heard: AlertRecord[],
  policy: TriggerPolicy,
): NodeChange | undefined {
  const ledger = readTriggerHistory(node);
  const triggers = triggersFor(node, policy);
  let { alerts } = ledger;
  for (const record of heard) {
    const options = triggers.find(({ name }) => name === record.trigger)?.when.alert;
    const known = alerts.find(({ trigger, id }) => trigger === record.trigger && id === record.id);
    if (options && isNews(record, known, staleMsOf(options))) {
      alerts = [...alerts.filter((each) => each !== known), record];
    }
    if (alerts.length > MAX_ALERTS) {
      const dropped = alerts.find(({ firing }) => !firing) ?? alerts[0];
      alerts = alerts.filter((each) => each !== dropped);
    }
  }
  return alerts === ledger.alerts ? undefined : historyChange({ ...ledger, alerts });
}
