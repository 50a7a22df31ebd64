import { readFileSync, writeFileSync } from 'node:fs';
import type { HostFiles } from './files.js';

const linesOf = (path: string): string[] => readFileSync(path, 'utf8').trim().split('\n');

/** Moves a process into the cgroups of the host's PID 1. The end of a pod kills all that is left in the pod's. */
export function leavePodCgroups(files: HostFiles, pid: number): void {
  const own = linesOf(`/proc/${pid}/cgroup`);
  const mounts = linesOf('/proc/1/mountinfo').map((line) => {
    const [, , , root = '', point = ''] = line.split(' ');
    const [type, , options = ''] = line.slice(line.indexOf(' - ') + 3).split(' ');
    return { root: root.replace(/\/$/, ''), point, type, options: options.split(',') };
  });
  for (const line of linesOf('/proc/1/cgroup').filter((entry) => !own.includes(entry))) {
    const [, controller = '', path = ''] = /^\d+:([^:,]*)[^:]*:(.*)$/.exec(line) ?? [];
    const mount = mounts.find(
      ({ type, options, root }) =>
        (controller === '' ? type === 'cgroup2' : type === 'cgroup' && options.includes(controller)) &&
        path.startsWith(root),
    );
    if (mount) writeFileSync(files.local(`${mount.point}${path.slice(mount.root.length)}/cgroup.procs`), String(pid));
  }
}
