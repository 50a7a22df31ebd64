import { mkdtempSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { startTemporal } from '../../../dist/infra/temporal/dev-server.js';

/** Starts the one Temporal server that all workflow tests share. */
export default async function setup() {
  const directory = mkdtempSync(join(tmpdir(), 'haulout-test-'));
  // Search attributes would cost a write for each phase, and the cluster tests have them.
  const temporal = await startTemporal({ directory, searchAttributes: false });
  process.env.HAULOUT_TEST_TEMPORAL = temporal.address;
  globalThis.stopTestTemporal = async () => {
    await temporal.stop();
    rmSync(directory, { recursive: true, force: true });
  };
}
