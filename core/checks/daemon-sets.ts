// Which DaemonSets belong on a node, and which of them only the gate keeps off.
import type { V1DaemonSet } from '@kubernetes/client-node';
import { gateTaint } from '../gate/hold.js';
import { controllerOf, isFinished, type KubeNode, type KubePod, nameOf, type Stored } from '../kubernetes/objects.js';
import { selects, selectsNode } from '../kubernetes/selector.js';
import { repellingTaint, type Taint } from '../kubernetes/taints.js';
import type { Blocker } from '../run/blockers.js';
import { isPassing } from './probe.js';

export type DaemonSet = Stored<V1DaemonSet>;

export interface Daemon {
  /** `namespace/name` of the DaemonSet. */
  name: string;
  /** It keeps a pod that it has on the held node, but starts no new one. */
  gated: boolean;
  /** Its pods on the node. There are two during an update with surge. */
  pods: KubePod[];
}

/** `pods` are those on the node. */
export function daemonsOf(node: KubeNode, prefix: string, daemonSets: DaemonSet[], pods: KubePod[]): Daemon[] {
  const gate = gateTaint(prefix);
  const taints = node.spec?.taints ?? [];
  const standing = taints.filter((taint) => taint.key !== gate.key && !isPassing(taint));
  const gates = [gate, ...taints.filter(({ key }) => key === gate.key)];
  const live = pods.filter((pod) => !isFinished(pod) && !pod.metadata.deletionTimestamp);

  return daemonSets.flatMap((set) => {
    const spec = set.spec?.template.spec;
    const repels = (some: Taint[]): boolean => repellingTaint({ metadata: set.metadata, spec }, some) !== undefined;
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

export const isKeptOff = ({ gated, pods }: Daemon): boolean => gated && pods.length === 0;

/** `need` says how a check depends on it. */
export function gatedBlocker({ name }: Daemon, prefix: string, need: string): Blocker {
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
