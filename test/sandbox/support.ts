import { readdirSync, readFileSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { packagePath } from '../../activities/clients/files/package.js';
import { connectKubernetes } from '../../activities/clients/kubernetes/api.js';
import { NODES, PODS } from '../../activities/clients/kubernetes/resources.js';
import { capture, run } from '../../infra/programs/command.js';
import { stopSandbox } from '../../infra/sandbox/index.js';
import { waitFor } from '../../infra/temporal/wait.js';

export const isRoot = process.getuid?.() === 0;
export const onLinux = (name, body) =>
  process.platform === 'linux' ? describe(name, body) : describe.skip(`${name} (needs Linux)`, body);

/** A home with a space, a comma and a quote, and too long for a socket's path. It is removed after the suite. */
export function awkwardHome() {
  const scratch = join(tmpdir(), `haulout-${crypto.randomUUID()}`);
  const home = join(scratch, `it's a home, ${'long'.repeat(25)}`);
  afterAll(async () => {
    await stopSandbox(home);
    rmSync(scratch, { recursive: true, force: true });
  });
  return home;
}

export function haulout(home, args, { env = {}, main = packagePath('dist/cli/main.js'), ...options } = {}) {
  const argv = [process.execPath, main, 'sandbox', ...args];
  return capture(argv, { ...options, env: { ...process.env, HAULOUT_HOME: home, ...env } });
}

export function procFile(pid, file) {
  try {
    return readFileSync(`/proc/${pid}/${file}`, 'utf8');
  } catch {
    return '';
  }
}

/** The live processes in whose `file` this text occurs. */
export function processesWith(file, text) {
  return readdirSync('/proc').filter((pid) => /^\d+$/.test(pid) && procFile(pid, file).includes(text));
}

/** Helpers for a sandbox's cluster: its API, kubectl, and waits for a node or a pod. */
export function clusterOf(sandbox) {
  const api = connectKubernetes({ kubeconfig: sandbox.env.KUBECONFIG });
  const env = { ...sandbox.env, KUBECACHEDIR: join(sandbox.home, 'kubectl') };
  const until = (resource, namespace) => (name, holds) =>
    waitFor(`${name} to be ${holds}`, async () => {
      const object = await api.get(resource, { namespace, name });
      return holds(object) && (object ?? true);
    });
  return {
    api,
    kubectl: (...args) => run(['kubectl', ...args], { env }),
    nodeUntil: until(NODES),
    podUntil: until(PODS, 'default'),
    createPod(name, nodeName, { command, image = sandbox.env.HAULOUT_SANDBOX_IMAGE, annotations, ...spec } = {}) {
      const pod = {
        metadata: { name, annotations },
        spec: { nodeName, containers: [{ name, image, command }], ...spec },
      };
      return api.create(PODS, { namespace: 'default' }, pod);
    },
  };
}
