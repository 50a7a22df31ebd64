import { mkdtempSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { packagePath } from '../../activities/clients/files/package.js';
import { NAMESPACES } from '../../activities/clients/kubernetes/resources.js';
import { describeAsRoot, useCluster } from '../support/cluster.js';
import { demo, DEMO_MS } from './demo.js';

describeAsRoot('as root', () => {
  let folder;
  beforeAll(() => void (folder = mkdtempSync(join(tmpdir(), 'haulout-demo-'))));
  afterAll(() => rmSync(folder, { recursive: true, force: true }));

  test(
    'npm run demo passes on real kubelets',
    async () => {
      const { stdout, stderr } = await demo('npm', ['run', 'demo'], { home: join(folder, 'root'), cwd: packagePath() });
      expect(stderr).toContain('on real kubelets');
      // The checksum of 64 MiB of zeros, which only a container that really ran can have logged.
      expect(stdout).toContain('3b6a07d0d404fab4e23b6d34bc6696a6a312dd92821332385e5af7c01c421351');
    },
    DEMO_MS,
  );
});

describe('on a cluster that is named on purpose', () => {
  const cluster = useCluster({ sandbox: { nodes: 1, simulated: true }, worker: false });

  test('the demo passes with one node, and takes its workloads away again', async () => {
    const args = [packagePath('dist/infra/demo/main.js'), '--kubeconfig', cluster.sandbox.env.KUBECONFIG];
    await demo(process.execPath, args, { home: join(cluster.folder, 'demo') });
    const { items } = await cluster.api.list(NAMESPACES);
    expect(
      items.filter(({ metadata }) => metadata.name.startsWith('haulout-demo') && !metadata.deletionTimestamp),
    ).toEqual([]);
  });
});
