import type { Table } from '../../../core/containerd/toml.js';
import type { Machine } from '../machine/machine.js';
import { poll } from '../machine/poll.js';
import { howItEnded, lastLine } from '../machine/process.js';
import { criStatus } from './cri.js';

/** Says what is wrong with the CRI configuration that a daemon runs with, if anything is. */
export type Expectation = (running: Table) => string | undefined;

/** When the daemon started: it makes its socket anew each time. */
export const daemonStart = ({ files, settings }: Machine): number | undefined => files.stat(settings.socket)?.mtimeMs;

async function loggedError(machine: Machine): Promise<string> {
  const { logCommand } = machine.settings;
  if (machine.missing(logCommand[0]).length > 0) return '';
  const { stdout } = await machine.run(logCommand, 10);
  const line = stdout.split('\n').findLast((entry) => /^containerd: |level=fatal/.test(entry));
  return line === undefined ? '' : `; its log says: ${lastLine(line)}`;
}

/** Waits until CRI answers, from a daemon other than the one that began at `earlier`. Gives the failure, if any. */
export async function verifyCri(
  machine: Machine,
  expect: Expectation,
  seconds: number,
  earlier?: number,
): Promise<string | undefined> {
  let cause = '';
  const outcome = await poll(seconds, async () => {
    cause = 'the restart command left the old daemon in place';
    if (earlier !== undefined && daemonStart(machine) === earlier) return undefined;
    const status = await criStatus(machine);
    if (status.running) return { failure: expect(status.running) };
    cause = status.cause;
    return status.dead ? { failure: cause } : undefined;
  });
  return outcome ? outcome.failure : cause + (await loggedError(machine));
}

/** Gives the failure, if any. Neither the command's success nor a live daemon shows that CRI works. */
export async function restartAndVerify(machine: Machine, expect: Expectation): Promise<string | undefined> {
  const { restartCommand, restartTimeoutSeconds } = machine.settings;
  const earlier = daemonStart(machine);
  const began = performance.now();
  const exit = await machine.run(restartCommand, restartTimeoutSeconds);
  if (exit.code !== 0) {
    return `${restartCommand.join(' ')} ${howItEnded(exit)} (${lastLine(exit.tail)})${await loggedError(machine)}`;
  }
  return verifyCri(machine, expect, restartTimeoutSeconds - (performance.now() - began) / 1000, earlier);
}
