import type { V1Taint, V1Toleration } from '@kubernetes/client-node';
import type { KubePod, Wire } from './objects.js';

export type Taint = Wire<V1Taint>;
export type Toleration = Wire<V1Toleration>;

export const CORDON_TAINT: Taint = { key: 'node.kubernetes.io/unschedulable', effect: 'NoSchedule' };

export function tolerates(pod: KubePod, taint: Taint): boolean {
  return (pod.spec?.tolerations ?? []).some(
    ({ key, operator, value = '', effect }) =>
      (!effect || effect === taint.effect) &&
      (!key || key === taint.key) &&
      (operator === 'Exists' || value === (taint.value ?? '')),
  );
}

/** The first taint that keeps the pod from being scheduled. */
export function untoleratedTaint(pod: KubePod, taints: Taint[] = []): Taint | undefined {
  return taints.find((taint) => taint.effect !== 'PreferNoSchedule' && !tolerates(pod, taint));
}

const TRANSIENT =
  /^(node\.kubernetes\.io\/|node\.cloudprovider\.kubernetes\.io\/|karpenter\.sh\/disrupt|ToBeDeletedByClusterAutoscaler$)/;

/** Such a taint tells of a passing state, which a burn-in must not run through. A cordon is one. */
export const isTransientTaint = ({ key }: Taint): boolean => TRANSIENT.test(key);
