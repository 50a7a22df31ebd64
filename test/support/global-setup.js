import { mkdtempSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { openSandbox, startSandbox } from '../../dist/infra/sandbox/index.js';

/** One control plane and one Temporal for all cluster tests. HAULOUT_TEST_HOME names a sandbox to reuse. */
export default async function setup() {
  const reused = process.env.HAULOUT_TEST_HOME && (await openSandbox(process.env.HAULOUT_TEST_HOME));
  const start = () => {
    const home = mkdtempSync(join(tmpdir(), 'haulout-test-'));
    return startSandbox({ home, nodes: 1, simulated: true, worker: false, onProgress: console.error });
  };
  process.env.HAULOUT_TEST_SANDBOX = JSON.stringify(reused || (await start()));
}
