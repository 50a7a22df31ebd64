import { isReady, type KubeNode } from '../base/kubernetes/objects.js';

/** Which boot of its machine a Node shows, and whether it is Ready. */
export interface Boot {
  bootId: string;
  ready: boolean;
}

export const bootOf = (node: KubeNode): Boot => ({ bootId: node.status?.nodeInfo?.bootID ?? '', ready: isReady(node) });
