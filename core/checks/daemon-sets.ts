// Which DaemonSets belong on a node, and which of them only the gate keeps off.
import type { V1DaemonSet } from '@kubernetes/client-node';
import type { Blocker } from '../base/blockers.js';
import {
  controllerOf,
  isFinished,
  type KubeNode,
  type KubePod,
  nameOf,
  type Stored,
} from '../base/kubernetes/objects.js';
import { selects, selectsNode } from '../base/kubernetes/selector.js';
import { isTransientTaint, type Taint, untoleratedTaint } from '../base/kubernetes/taints.js';
import { gateTaint } from '../gate/hold.js';

export type DaemonSet = Stored<V1DaemonSet>;

export interface NodeDaemonSet {
  /** `namespace/name` of the DaemonSet. */
  name: string;
  /** It keeps a pod that it has on the held node, but starts no new one. */
  gated: boolean;
  /** Its pods on the node. There are two during an update with surge. */
  pods: KubePod[];
}

/** `pods` are those on the node. */
export function daemonSetsOn(
  node: KubeNode,
  prefix: string,
  daemonSets: DaemonSet[],
  pods: KubePod[],
): NodeDaemonSet[] {
  const gate = gateTaint(prefix);
  const taints = node.spec?.taints ?? [];
  const standing = taints.filter((taint) => taint.key !== gate.key && !isTransientTaint(taint));
  const gates = [gate, ...taints.filter(({ key }) => key === gate.key)];
  const live = pods.filter((pod) => !isFinished(pod) && !pod.metadata.deletionTimestamp);

  return daemonSets.flatMap((set) => {
    const spec = set.spec?.template.spec;
    const repels = (some: Taint[]): boolean => untoleratedTaint({ metadata: set.metadata, spec }, some) !== undefined;
    const required = spec?.affinity?.nodeAffinity?.requiredDuringSchedulingIgnoredDuringExecution;
    const own = live.filter((pod) => controllerOf(pod)?.uid === set.metadata.uid);
    const belongs =
      !set.metadata.deletionTimestamp &&
      (spec?.nodeName ?? node.metadata.name) === node.metadata.name &&
      selects({ matchLabels: spec?.nodeSelector }, node.metadata.labels) &&
      (!required || selectsNode(required, node)) &&
      !repels(standing);
    return belongs ? [{ name: nameOf(set), gated: repels(gates), pods: own }] : [];
  });
}

export const isKeptOff = ({ gated, pods }: NodeDaemonSet): boolean => gated && pods.length === 0;

/** `need` says how a check depends on it. */
export function gatedBlocker({ name }: NodeDaemonSet, prefix: string, need: string): Blocker {
  return {
    type: 'DaemonSetGated',
    object: name,
    message: `the gate keeps its pod off the node, and ${need}`,
    fix: `Have the DaemonSet tolerate ${gateTaint(prefix).key}, or move that check to afterRelease.`,
    needsDecision: true,
  };
}

export const gatedNote = (names: string[]): string =>
  `These DaemonSets do not tolerate the gate, so they start no new pod before the release: ${names.join(', ')}.`;
