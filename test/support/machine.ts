import { execOnNode } from '../../infra/sandbox/index.js';

export const DROP_IN = '/etc/containerd/conf.d/zz-haulout.toml';
export const HANDLER = { type: 'io.containerd.runc.v2', binary: '/usr/local/sbin/runc' };

/** A shell on a real node of the cluster's sandbox. It gives the output, and throws where the script fails. */
export const shellOn = (cluster, node) => async (script) => {
  const { code, stdout, stderr } = await execOnNode(cluster.sandbox, node, ['sh', '-c', script]);
  if (code !== 0) throw new Error(`${script} exited with ${code}: ${stderr}`);
  return stdout.trim();
};

/** Reboots a sandbox node. It may go down before the command has ended, so its exit code says nothing. */
export const reboot = (cluster, node) => execOnNode(cluster.sandbox, node, ['systemctl', 'reboot']);
