// The Job that carries a burn-in pod to its node.
import type { V1PodSpec } from '@kubernetes/client-node';
import { type KubeNode, MANAGED_BY, type Wire } from '../base/kubernetes/objects.js';
import { isTransientTaint, type Toleration } from '../base/kubernetes/taints.js';
import { gateKeys } from '../gate/keys.js';
import type { PodTemplate } from '../jobs/job.js';

export const PROBE_NAMESPACE = 'haulout-burn-in';
export const NOBODY_ID = 65_534;

/** One pod that a check runs. */
export interface ProbePlan {
  /** What it tries, where its check alone doesn't tell. */
  subject?: string;
  template: PodTemplate;
  startTimeout?: string;
}

/** A pod that the `restricted` Pod Security level admits, unless the user is root. */
export function shellPod(image: string, script: string, user: number = NOBODY_ID): Wire<V1PodSpec> {
  const securityContext = { allowPrivilegeEscalation: false, capabilities: { drop: ['ALL'] } };
  return {
    securityContext: {
      runAsNonRoot: user !== 0,
      runAsUser: user,
      runAsGroup: user,
      fsGroup: user,
      seccompProfile: { type: 'RuntimeDefault' },
    },
    containers: [{ name: 'burn-in', image, command: ['sh', '-c', script], securityContext }],
  };
}

/** The gate, and what the node always carries, such as a GPU or control-plane taint. */
function probeTolerations(node: KubeNode, prefix: string): Toleration[] {
  const gate = gateKeys(prefix).taint;
  const standing = (node.spec?.taints ?? []).filter((taint) => taint.key !== gate && !isTransientTaint(taint));
  return [
    { key: gate, operator: 'Exists' },
    ...standing.map(({ key, effect }) => ({ key, operator: 'Exists', effect })),
  ];
}

/** By affinity rather than `nodeName`, which would skip the scheduler and so prove less. */
export function pinToNode(
  { metadata, spec }: PodTemplate,
  node: KubeNode,
  prefix: string,
  labels: Record<string, string>,
): PodTemplate {
  const thisNode = { key: 'metadata.name', operator: 'In', values: [node.metadata.name] };
  const { nodeAffinity } = spec.affinity ?? {};
  const terms = nodeAffinity?.requiredDuringSchedulingIgnoredDuringExecution?.nodeSelectorTerms ?? [{}];
  const nodeSelectorTerms = terms.map((term) => ({ ...term, matchFields: [...(term.matchFields ?? []), thisNode] }));
  return {
    metadata: { ...metadata, labels: { ...metadata?.labels, ...MANAGED_BY, ...labels } },
    spec: {
      automountServiceAccountToken: spec.serviceAccountName !== undefined,
      terminationGracePeriodSeconds: 5,
      ...spec,
      restartPolicy: 'Never',
      nodeName: undefined,
      affinity: {
        ...spec.affinity,
        nodeAffinity: { ...nodeAffinity, requiredDuringSchedulingIgnoredDuringExecution: { nodeSelectorTerms } },
      },
      tolerations: [...(spec.tolerations ?? []), ...probeTolerations(node, prefix)],
    },
  };
}
