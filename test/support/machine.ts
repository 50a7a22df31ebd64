import { execOnNode } from '../../infra/sandbox/index.js';

export const DROP_IN = '/etc/containerd/conf.d/zz-haulout.toml';
export const HANDLER = { type: 'io.containerd.runc.v2', binary: '/usr/local/sbin/runc' };

/** A shell on a real node of the world's sandbox. It gives the output, and throws where the script fails. */
export const shellOn = (world, node) => async (script) => {
  const { code, stdout, stderr } = await execOnNode(world.sandbox, node, ['sh', '-c', script]);
  if (code !== 0) throw new Error(`${script} exited with ${code}: ${stderr}`);
  return stdout.trim();
};

/** All that a run's history holds, with its payloads as text. */
export async function historyText(run) {
  const texts = [];
  const visit = (value) => {
    if (value instanceof Uint8Array) texts.push(Buffer.from(value).toString());
    else if (typeof value === 'string') texts.push(value);
    else if (value && typeof value === 'object') Object.values(value).forEach(visit);
  };
  visit((await run.fetchHistory()).events);
  return texts.join('\n');
}
