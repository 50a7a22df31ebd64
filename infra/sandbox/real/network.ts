import { execFileSync } from 'node:child_process';
import { writeFileSync } from 'node:fs';
import { API_SERVICE, GATEWAY, nodeNetwork } from '../addresses.js';
import type { Machines } from '../plan.js';

/**
 * Runs `ip` commands, in the network namespace of `pid` if given. It uses busybox's, since many machines have no other.
 */
function ip({ busybox }: Machines, commands: string[], pid?: number): void {
  for (const command of commands) {
    const args = ['ip', ...command.split(' ')];
    if (pid === undefined) execFileSync(busybox, args, { stdio: 'pipe' });
    else execFileSync('nsenter', ['--target', String(pid), '--net', busybox, ...args], { stdio: 'pipe' });
  }
}

/** Builds the switch and router between the nodes. It has no link to the machine's network. */
export function buildNetwork(machines: Machines): void {
  if (process.pid !== 1) throw new Error("The sandbox's network is built only in namespaces of its own.");
  ip(machines, [
    'link set lo up',
    'link add switch type bridge',
    // Or it would follow the addresses of its ports, which change as nodes reboot.
    'link set switch address 02:00:00:00:00:01',
    `addr add ${GATEWAY}/24 dev switch`,
    `addr add ${API_SERVICE}/32 dev switch`,
    'link set switch up',
  ]);
  writeFileSync('/proc/sys/net/ipv4/ip_forward', '1');
}

/** Gives the network namespace of `pid` a node's address, and a route to its pods. */
export function plugIn(machines: Machines, index: number, pid: number): void {
  const { address, pods, mac, link } = nodeNetwork(index);
  // busybox can't name the peer. The kernel calls it veth0, which is free because this function never yields.
  ip(machines, [
    `link add ${link} type veth`,
    `link set veth0 netns ${pid}`,
    `link set ${link} master switch`,
    `link set ${link} up`,
    `route replace ${pods} via ${address}`,
  ]);
  const inside = [
    'link set lo up',
    'link set veth0 name eth0',
    `link set eth0 address ${mac}`,
    `addr add ${address}/24 dev eth0`,
    'link set eth0 up',
    `route add default via ${GATEWAY}`,
  ];
  ip(machines, inside, pid);
}

export function unplug(machines: Machines, index: number): void {
  try {
    ip(machines, [`link del ${nodeNetwork(index).link}`]);
  } catch {
    // The kernel was quicker: a link ends with its peer's namespace.
  }
}
