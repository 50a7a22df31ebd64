import { type ChildProcess, spawn } from 'node:child_process';
import { randomBytes } from 'node:crypto';
import { once } from 'node:events';
import { packagePath } from '../../activities/clients/files/package.js';
import { connectKubernetes } from '../../activities/clients/kubernetes/api.js';
import { Informer } from '../../activities/clients/kubernetes/informer.js';
import { NAMESPACES, NODES, PODS } from '../../activities/clients/kubernetes/resources.js';
import { HauloutError } from '../../core/base/errors.js';
import type { KubePod } from '../../core/base/kubernetes/objects.js';
import { type DemoCluster, demoHome } from './cluster.js';
import { deploy, placement } from './workloads.js';

export const print = (line: string): void => void process.stderr.write(`${line}\n`);

const BURN_IN = 'echo burning in; dd if=/dev/zero bs=1M count=64 2>/dev/null | sha256sum; sleep 2; echo passed';

/**
 * Deploys a web service, takes one node through maintenance, and kills the worker in the middle of the drain. It adds a
 * clean-up for all that it starts, and gives the node's name.
 */
export async function runScenario(cluster: DemoCluster, cleanUps: (() => unknown)[]): Promise<string> {
  const api = connectKubernetes({ kubeconfig: cluster.env.KUBECONFIG });
  const inherited = Object.entries(process.env).filter(([name]) => !/^(TEMPORAL|HAULOUT)_/.test(name));
  const env = { ...Object.fromEntries(inherited), ...cluster.env };
  const haulout = (args: string[], stdio: ('pipe' | 'inherit' | 'ignore')[]): ChildProcess => {
    const child = spawn(process.execPath, [packagePath('dist/cli/main.js'), ...args], { env, stdio, cwd: demoHome() });
    cleanUps.push(() => child.kill('SIGKILL'));
    return child;
  };
  const startWorker = (): ChildProcess => haulout(['worker'], ['ignore', 'ignore', 'pipe']);

  let worker = startWorker();
  const polling = Promise.race([once(worker.stderr ?? worker, 'data'), once(worker, 'exit')]);
  const namespace = `haulout-demo-${randomBytes(2).toString('hex')}`;
  print(`\n▶ Deploying a web service with a disruption budget, and a DaemonSet, on ${cluster.nodes}.`);
  cleanUps.push(() => api.delete(NAMESPACES, { name: namespace }));
  const pods = await deploy(api, namespace, cluster.image);
  await polling;

  const nodes = (await api.list(NODES)).items.map(({ metadata }) => metadata.name);
  const node = pods[0]?.spec?.nodeName ?? '';
  let shown = '';
  let killed = false;
  const onChange = (pod: KubePod): void => {
    const line = placement(nodes, web.items);
    if (line !== shown) print(`    web pods:  ${(shown = line)}`);
    if (killed || !pod.metadata.deletionTimestamp) return;
    killed = true;
    print(
      `\n▶ Killing the worker (process ${worker.pid ?? 0}) with SIGKILL in the middle of the drain, and starting another.`,
    );
    worker.kill('SIGKILL');
    worker = startWorker();
    worker.stderr?.resume();
  };
  const ended = new AbortController();
  const web: Informer<KubePod> = await Informer.load(api.withSignal(ended.signal), PODS, {
    namespace,
    labelSelector: 'app=web',
    onChange,
  });
  web.follow().catch(() => undefined);
  cleanUps.push(() => ended.abort());

  // With all the pods on one node, there is nowhere for them to go, and they wait for its return.
  const alone = pods.every(({ spec }) => spec?.nodeName === node);
  const input = {
    drain: {
      deleteEmptyDirData: true,
      rules: alone ? [{ waive: ['NoRoom', 'LastDnsReplica', 'DisruptionBudget', 'PodReturns'] }] : [],
    },
    burnIn: { timeout: '5m', checks: [{ job: { image: cluster.image, command: ['sh', '-c', BURN_IN] } }] },
  };
  print(`\n▶ haulout maintain ${node} --reason demo, with a burn-in Job.  (● Ready  ○ starting  ✕ leaving)`);
  print(`    web pods:  ${(shown = placement(nodes, pods))}`);
  const command = haulout(['maintain', node, '--reason', 'demo', '--file', '-'], ['pipe', 'inherit', 'inherit']);
  command.stdin?.end(JSON.stringify(input));
  const [code] = (await once(command, 'exit')) as [number | null];
  ended.abort();
  if (code !== 0) throw new HauloutError('DemoFailed', `The run on ${node} did not end in a release.`);
  return node;
}
