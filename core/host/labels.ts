// Publishes what a node's containerd offers: as labels and annotations on the Node, and as RuntimeClasses.
import type { V1RuntimeClass } from '@kubernetes/client-node';
import { annotation } from '../base/kubernetes/annotations.js';
import { type KubeNode, MANAGED_BY, type Stored } from '../base/kubernetes/objects.js';
import type { Handler } from '../containerd/runtime-schema.js';
import type { NodeChange } from '../gate/change.js';
import { ANNOTATIONS } from '../gate/keys.js';
import type { HostResult } from './result.js';

const handlerLabel = (prefix: string, handler: string): string => `runtime.${prefix}/${handler}`;

/** Records the digest and labels the loaded handlers. It removes only labels that Haulout put on. */
export function runtimeChange(
  node: KubeNode,
  prefix: string,
  { handlers, digest }: Pick<HostResult, 'handlers' | 'digest'>,
): NodeChange {
  const annotations: NodeChange['annotations'] = digest ? { [ANNOTATIONS.runtimeDigest]: digest } : {};
  if (!handlers) return { annotations };
  const former = annotation(node, ANNOTATIONS.runtimeHandlers)?.split(',') ?? [];
  const label = (name: string): [string, string | null] => [
    handlerLabel(prefix, name),
    handlers.includes(name) ? 'true' : null,
  ];
  return {
    annotations: { ...annotations, [ANNOTATIONS.runtimeHandlers]: handlers.join(',') || null },
    labels: Object.fromEntries([...former, ...handlers].map(label)),
  };
}

/** Builds the RuntimeClass of a handler. Where one was `found`, the result is a merge patch for it. */
export function runtimeClass(
  prefix: string,
  name: string,
  { overhead }: Handler,
  found?: Stored<V1RuntimeClass>,
): object {
  const dropped = Object.keys(found?.overhead?.podFixed ?? {}).map((resource) => [resource, null] as const);
  return {
    metadata: { name, labels: MANAGED_BY, resourceVersion: found?.metadata.resourceVersion },
    handler: name,
    scheduling: { nodeSelector: { [handlerLabel(prefix, name)]: 'true' } },
    overhead: overhead ? { podFixed: { ...Object.fromEntries(dropped), ...overhead } } : null,
  };
}
