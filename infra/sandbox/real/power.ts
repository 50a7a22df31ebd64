import { once } from 'node:events';
import { readlinkSync } from 'node:fs';
import { join } from 'node:path';
import { waitFor } from '../../temporal/wait.js';
import { type Layout, sandboxProgram } from '../layout.js';
import type { Machines } from '../plan.js';
import { spawnLogged } from '../service.js';
import { makeCgroup, removeCgroups } from './cgroups.js';
import { NODE_NAMESPACES } from './exec.js';
import { plugIn, unplug } from './network.js';

/**
 * A script that waits for the node's network, joins the cgroups listed before `--`, and makes them the node's roots.
 */
const ENTER = `read -r _ || exit
while [ "$1" != -- ]; do echo 0 >"$1/cgroup.procs" || exit; shift; done
exec unshare --cgroup "$@"`;

/** A node's PID 1 is a shell because it has to reap orphans, such as containerd's shims, and Node.js doesn't. */
const REAP = '"$@" & wait $!';

const networkOf = (pid: number | 'self'): string => readlinkSync(`/proc/${pid}/ns/net`);

/** Boots a node in new namespaces, and resolves when it has ended. */
export async function bootNode(layout: Layout, machines: Machines, node: string, index: number): Promise<void> {
  const cgroups = machines.cgroups.map((cgroup) => ({ ...cgroup, path: join(cgroup.path, node) }));
  const paths = cgroups.map(({ path }) => path);
  await removeCgroups(paths);
  cgroups.forEach(makeCgroup);
  const unshare = ['unshare', ...NODE_NAMESPACES, '--fork', '--kill-child', '--mount-proc'] as const;
  const init = [
    'sh',
    '-c',
    ENTER,
    'sh',
    ...paths,
    '--',
    'sh',
    '-c',
    REAP,
    'init',
    ...sandboxProgram('real/init', node),
  ];
  const child = spawnLogged([...unshare, ...init], layout.log(node), { stdin: 'pipe' });
  child.stdin?.on('error', () => undefined);
  const connectNetwork = async (pid = 0): Promise<void> => {
    const separate = (): boolean => networkOf(pid) !== networkOf('self');
    await waitFor(`the namespaces of ${node}`, separate, { everyMs: 5, timeoutMs: 20_000 });
    plugIn(machines, index, pid);
    child.stdin?.end('\n');
  };
  try {
    await Promise.all([once(child, 'exit'), connectNetwork(child.pid)]);
  } finally {
    child.kill('SIGKILL');
    unplug(machines, index);
  }
}
