import { join } from 'node:path';
import { openSandbox } from '../../infra/sandbox/index.js';
import { launch } from '../support/command.js';

export const DEMO_MS = 600_000;

/** Runs the demo, and expects it to pass and to take its sandbox down. */
export async function demo(command, args, { home, env, ...options }) {
  const result = await launch(command, args, {
    env: { HAULOUT_HOME: home, KUBECONFIG: '/never/read', ...env },
    ...options,
  }).ended;
  expect(result).toMatchObject({ code: 0, stderr: expect.stringMatching(/web pods:.*✕[^]*SIGKILL/) });
  expect(result.stdout).toMatch(/job +passed[^]*Evicted[^]*Left on the node[^]*log-agent[^]*is released/);
  expect(await openSandbox(join(home, 'demo'))).toBeUndefined();
  return result;
}
