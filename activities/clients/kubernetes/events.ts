import { createHash } from 'node:crypto';
import type { KubernetesApi } from './api.js';
import type { NodeIdentity } from './node.js';
import { EVENTS } from './resources.js';

export interface NodeEvent {
  reason: string;
  message: string;
  warning?: boolean;
  /** With the reason, this names the Event, so that posting it twice leaves one. */
  key: string;
}

/** Creates a Kubernetes Event on a Node. Events only inform people, so a failure is ignored. */
export async function postEvent(api: KubernetesApi, { node, uid }: NodeIdentity, event: NodeEvent): Promise<void> {
  const { reason, message, warning, key } = event;
  const id = createHash('sha256').update(`${uid} ${reason} ${key}`).digest('hex').slice(0, 16);
  const now = new Date().toISOString();
  await api
    .withSignal(AbortSignal.timeout(2000))
    .create(
      EVENTS,
      { namespace: 'default' },
      {
        metadata: { name: `${node.slice(0, 200)}.${id}` },
        involvedObject: { apiVersion: 'v1', kind: 'Node', name: node, uid },
        reason,
        message: message.slice(0, 1000),
        type: warning ? 'Warning' : 'Normal',
        source: { component: 'haulout' },
        firstTimestamp: now,
        lastTimestamp: now,
        count: 1,
      },
    )
    .catch(() => undefined);
}
