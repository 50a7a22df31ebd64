// What a pod takes up on a node, counted as the scheduler counts it.
import type { KubePod } from '../base/kubernetes/objects.js';
import { milliValue } from '../base/kubernetes/quantity.js';

/** Resource name to amount, in thousandths. */
export type Amounts = Record<string, number>;

export const amountsOf = (list: Record<string, string> = {}): Amounts =>
  Object.fromEntries(Object.entries(list).map(([name, quantity]) => [name, milliValue(quantity)]));

const merge =
  (combine: (a: number, b: number) => number) =>
  (a: Amounts, b: Amounts): Amounts => ({
    ...a,
    ...Object.fromEntries(Object.entries(b).map(([name, amount]) => [name, combine(a[name] ?? 0, amount)])),
  });

const sum = merge((a, b) => a + b);
const maximum = merge(Math.max);
export const subtract = merge((a, b) => a - b);

/** What the scheduler reserves for a pod: sidecars run beside everything after them, other init containers alone. */
export function requestsOf({ spec }: KubePod): Amounts {
  let sidecars: Amounts = {};
  let startup: Amounts = {};
  for (const { resources, restartPolicy } of spec?.initContainers ?? []) {
    const running = sum(sidecars, amountsOf(resources?.requests));
    if (restartPolicy === 'Always') sidecars = running;
    startup = maximum(startup, running);
  }
  const steady = (spec?.containers ?? []).map(({ resources }) => amountsOf(resources?.requests)).reduce(sum, sidecars);
  const requests = { ...maximum(steady, startup), ...amountsOf(spec?.resources?.requests) };
  return { ...sum(requests, amountsOf(spec?.overhead)), pods: 1000 };
}

/** The host ports that a pod takes, such as `443/TCP`. */
export function hostPortsOf({ spec }: KubePod): string[] {
  return (spec?.containers ?? [])
    .flatMap(({ ports = [] }) => ports)
    .flatMap(({ hostPort, protocol = 'TCP' }) => (hostPort ? [`${hostPort}/${protocol}`] : []));
}
