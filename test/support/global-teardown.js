import { rmSync } from 'node:fs';
import { stopSandbox } from '../../dist/infra/sandbox/index.js';

export default async function teardown() {
  const { home } = JSON.parse(process.env.HAULOUT_TEST_SANDBOX);
  if (home === process.env.HAULOUT_TEST_HOME) return;
  await stopSandbox(home);
  rmSync(home, { recursive: true, force: true });
}
