import ipaddr from 'ipaddr.js';
import * as z from 'zod';

const MAX_CIDRS = 200;

/** Stricter than ipaddr.js, which takes octal, hexadecimal and short forms that Kubernetes does not. */
const cidrSchema = z.union([z.cidrv4(), z.cidrv6()]);

type Entry = { cidr: string } | { problem: string };

export const isIpv6 = (cidr: string): boolean => cidr.includes(':');

function parseEntry(entry: string, index: number): Entry {
  if (!cidrSchema.safeParse(entry).success || !ipaddr.isValidCIDR(entry)) {
    // The text comes from a Secret and the message enters a history, so only what looks like an address is quoted.
    const name = /^(\d{1,3}\.[\d.]{1,15}|[\da-f]{0,4}:[\da-f:]{1,40})(\/\d{0,4})?$/i.test(entry) && entry;
    return { problem: `${name || `entry ${index + 1}`} is not a CIDR such as 10.244.0.0/16 or fd00:10:244::/56` };
  }
  const [address, bits] = ipaddr.parseCIDR(entry);
  if (bits === 0) return { problem: `${entry} is every address, which would leave nothing outside the cluster` };
  if (address.range() === 'ipv4Mapped') return { problem: `${entry} is an IPv4 range in IPv6 form; write it as IPv4` };
  const network = (isIpv6(entry) ? ipaddr.IPv6 : ipaddr.IPv4).networkAddressFromCIDR(entry).toString();
  // Either the address or the length is a slip, and to guess which could cut tenants off.
  if (network !== address.toString())
    return { problem: `${entry} has host bits set; its network is ${network}/${bits}` };
  return { cidr: `${network}/${bits}` };
}

/**
 * Parses a list of CIDRs into their canonical form, sorted and without duplicates. Commas and any white space, a BOM
 * included, separate the entries.
 */
export function parseCidrs(text: string): { cidrs: string[] } | { problem: string } {
  const words = text.split(/[\s,]+/).filter(Boolean);
  if (words.length === 0) return { problem: 'it names no CIDR' };
  if (words.length > MAX_CIDRS) return { problem: `it has more than ${MAX_CIDRS} entries` };
  const entries = words.map(parseEntry);
  const problems = entries.flatMap((entry) => ('problem' in entry ? [entry.problem] : []));
  if (problems.length > 0) return { problem: problems.slice(0, 5).join('; ') };
  return { cidrs: [...new Set(entries.flatMap((entry) => ('cidr' in entry ? [entry.cidr] : [])))].sort() };
}
