import { isReady, type KubeNode } from '../base/kubernetes/objects.js';

export interface Boot {
  bootId: string;
  ready: boolean;
}

export const bootOf = (node: KubeNode): Boot => ({ bootId: node.status?.nodeInfo?.bootID ?? '', ready: isReady(node) });
