// The sandbox's IP addresses. They exist only in its own network namespaces, or as text in its API, so they clash with
// nothing on the machine.

/** The control plane, as real nodes see it. */
export const GATEWAY = '10.200.0.1';
export const SERVICE_RANGE = '10.202.0.0/16';
/** The Service `kubernetes`. */
export const API_SERVICE = '10.202.0.1';

/** A real node's address, pod range, MAC address and link name. */
export function nodeNetwork(index: number): { address: string; pods: string; mac: string; link: string } {
  const number = index + 1;
  return {
    address: `10.200.0.${number + 10}`,
    pods: `10.201.${number}.0/24`,
    // The same at every boot, or its neighbours' ARP caches would go stale.
    mac: `02:00:00:00:01:${number.toString(16).padStart(2, '0')}`,
    link: `node${number}`,
  };
}
