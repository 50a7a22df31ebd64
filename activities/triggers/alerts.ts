import pLimit from 'p-limit';
import { HauloutError } from '../../core/base/errors.js';
import { decideRecordAlerts, type Delivery, matchAlerts } from '../../core/triggers/alerts.js';
import { type TriggerPolicy, triggersFor } from '../../core/triggers/events.js';
import type { AlertRecord } from '../../core/triggers/history.js';
import type { KubernetesApi } from '../clients/kubernetes/api.js';
import { changeNode, findNode } from '../clients/kubernetes/node.js';

const CONCURRENCY = 10;

export interface AlertReceipt {
  /** The nodes whose alerts are on record. */
  nodes: string[];
  /** Which alerts were not recorded, and why. */
  ignored: string[];
}

/** Writes each alert on its Node, where every listener sees it and a restart does not lose it. */
export async function recordAlerts(
  api: KubernetesApi,
  delivery: Delivery,
  policy: TriggerPolicy,
): Promise<AlertReceipt> {
  const { byNode, ignored } = matchAlerts(delivery, policy, Date.now());
  const nodes: string[] = [];
  const record = async ([name, alerts]: [string, AlertRecord[]]): Promise<void> => {
    try {
      const node = await findNode(api, name);
      const selected = triggersFor(node, policy).some((trigger) =>
        alerts.some((each) => each.trigger === trigger.name),
      );
      if (!selected) return void ignored.push(`${name}: the selector of no trigger for its alerts takes it`);
      if (decideRecordAlerts(node, alerts, policy)) {
        await changeNode(api, { node: name, uid: node.metadata.uid }, (current) =>
          decideRecordAlerts(current, alerts, policy),
        );
      }
      nodes.push(name);
    } catch (error) {
      if (!(error instanceof HauloutError && error.type === 'NodeNotFound')) throw error;
      ignored.push(`${name}: the cluster has no such node`);
    }
  };
  const limit = pLimit(CONCURRENCY);
  // After a failure the rest is dropped, since Alertmanager sends the whole delivery again.
  await limit.map(byNode, record).finally(() => limit.clearQueue());
  return { nodes: nodes.sort(), ignored: [...new Set(ignored)].sort() };
}
