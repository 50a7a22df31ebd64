import { HauloutError } from '../../core/errors.js';
import { decideHear, type Delivery, sortAlerts } from '../../core/triggers/alerts.js';
import type { AlertRecord } from '../../core/triggers/ledger.js';
import { type Policy, triggersFor } from '../../core/triggers/sight.js';
import type { Api } from '../kubernetes/api.js';
import { changeNode, findNode } from '../kubernetes/node.js';

const AT_ONCE = 10;

export interface Receipt {
  /** The nodes whose alerts are on record. */
  nodes: string[];
  ignored: string[];
}

/** Writes each alert on its Node, where every listener sees it and a restart does not lose it. */
export async function recordAlerts(api: Api, delivery: Delivery, policy: Policy): Promise<Receipt> {
  const { heard, ignored } = sortAlerts(delivery, policy, Date.now());
  const nodes: string[] = [];
  const record = async ([name, alerts]: [string, AlertRecord[]]): Promise<void> => {
    try {
      const node = await findNode(api, name);
      const selected = triggersFor(node, policy).some((trigger) =>
        alerts.some((each) => each.trigger === trigger.name),
      );
      if (!selected) return void ignored.push(`${name}: the selector of no trigger for its alerts takes it`);
      if (decideHear(node, alerts, policy)) {
        await changeNode(api, { node: name, uid: node.metadata.uid }, (current) => decideHear(current, alerts, policy));
      }
      nodes.push(name);
    } catch (error) {
      if (!(error instanceof HauloutError && error.type === 'NodeNotFound')) throw error;
      ignored.push(`${name}: the cluster has no such node`);
    }
  };
  for (const open = [...heard]; open.length > 0;) await Promise.all(open.splice(0, AT_ONCE).map(record));
  return { nodes: nodes.sort(), ignored: [...new Set(ignored)].sort() };
}
