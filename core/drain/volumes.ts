import type { V1PersistentVolume, V1VolumeAttachment } from '@kubernetes/client-node';
import { type Blocker, isWaived, type Waiver } from '../base/blockers.js';
import { isFinished, type KubeNode, type KubePod, type Stored } from '../base/kubernetes/objects.js';
import { claimsOf, type TrackedPod } from './state.js';

export interface VolumeSnapshot {
  node: KubeNode;
  /** The pods that stay on the node. */
  staying: KubePod[];
  evicted: TrackedPod[];
  /** The node's own attachments. */
  attachments: Stored<V1VolumeAttachment>[];
  /** The volumes of those attachments and of the evicted pods' claims. */
  volumes: Stored<V1PersistentVolume>[];
  waivers: Waiver[];
}

/** A blocker for each attached volume that no staying pod uses. Its pod may have left before this run began. */
export function attachedVolumes({ node, staying, evicted, attachments, volumes, waivers }: VolumeSnapshot): Blocker[] {
  const inUse = new Set(staying.filter((pod) => !isFinished(pod)).flatMap(claimsOf));
  const listed = new Set(node.status?.volumesAttached?.map(({ name }) => name));
  return volumes.flatMap(({ metadata: { name, uid }, spec }): Blocker[] => {
    const claim = `${spec?.claimRef?.namespace ?? ''}/${spec?.claimRef?.name ?? name}`;
    const user = evicted.find(({ claims }) => claims?.includes(claim));
    const attachment = attachments.find((each) => each.spec.source.persistentVolumeName === name);
    // The Node's list is cleared before the detach ends; the attachment goes after it.
    const attached =
      attachment ?? (spec?.csi && listed.has(`kubernetes.io/csi/${spec.csi.driver}^${spec.csi.volumeHandle}`));
    if (!attached || inUse.has(claim)) return [];
    const error = attachment?.status?.detachError?.message;
    const blocker = {
      type: 'VolumeAttached',
      object: user?.pod ?? claim,
      uid: user?.uid ?? uid,
      message: `the volume ${name} (claim ${claim}) is still attached to the node${error ? `: ${error}` : ''}`,
      fix: 'It clears once the volume has detached. Allowing it goes on with the volume attached.',
      needsDecision: false,
    };
    return isWaived(waivers, blocker) ? [] : [blocker];
  });
}
