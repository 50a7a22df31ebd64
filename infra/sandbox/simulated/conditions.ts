import type { V1NodeCondition } from '@kubernetes/client-node';
import type { Wire } from '../../../core/base/kubernetes/objects.js';

/** A condition of a Node or of a Pod. */
export type Condition = Wire<V1NodeCondition>;

/** A time as Kubernetes stores it, in whole seconds. */
export const timestamp = (ms: number): string => new Date(ms).toISOString().replace(/\.\d+Z$/, 'Z');

export function conditionOf(conditions: Condition[] | undefined, type: string): Condition | undefined {
  return conditions?.find((condition) => condition.type === type);
}

/** Sets these conditions and keeps everyone else's. */
export function withConditions(current: Condition[] | undefined, ours: Condition[], now: number): Condition[] {
  const stamped = ours.map((condition) => {
    const before = conditionOf(current, condition.type);
    const since = before?.status === condition.status ? before.lastTransitionTime : undefined;
    return { ...condition, lastTransitionTime: since ?? timestamp(now) };
  });
  return [...(current ?? []).filter(({ type }) => !conditionOf(ours, type)), ...stamped];
}
