import { type ChildProcess, spawn, type SpawnOptions } from 'node:child_process';
import { once } from 'node:events';
import { closeSync, existsSync, openSync, readFileSync } from 'node:fs';
import { setTimeout as sleep } from 'node:timers/promises';
import { messageOf } from '../../core/base/errors.js';
import { type Argv, lastLines } from '../programs/command.js';
import type { Layout } from './layout.js';

export const RESTART_MS = 1000;

/** A long-running program of the sandbox. Its name is also that of its log. */
export interface Service {
  name: string;
  argv: Argv;
  /** Default: this process's. */
  env?: NodeJS.ProcessEnv;
}

/** Starts a program with its output appended to a log file. */
export function spawnLogged(
  [file, ...args]: Argv,
  logFile: string,
  { stdin = 'ignore', ...options }: SpawnOptions & { stdin?: 'ignore' | 'pipe' | 'ipc' } = {},
): ChildProcess {
  const log = openSync(logFile, 'a');
  try {
    return spawn(file, args, { ...options, stdio: [stdin, log, log] });
  } finally {
    closeSync(log);
  }
}

/** The error for a program that ended when it should not have, with the last lines of its log. */
export function endedEarly(name: string, logFile: string, lines?: number): Error {
  return new Error(`${name} ended. From ${logFile}:\n${lastLines(readFileSync(logFile, 'utf8'), lines)}`);
}

export function hasStarted(layout: Layout): boolean {
  return existsSync(layout.description);
}

/** Runs something again whenever it ends. While the sandbox is starting or ending, it fails instead. */
export async function keepAlive(layout: Layout, name: string, runOnce: () => Promise<unknown>): Promise<never> {
  for (;;) {
    await runOnce().catch((error: unknown) => {
      if (!hasStarted(layout)) throw error;
      console.error(`${name}: ${messageOf(error)}`);
    });
    if (hasStarted(layout)) await sleep(RESTART_MS);
    if (!hasStarted(layout)) throw endedEarly(name, layout.log(name));
  }
}

/** Runs a service once, until it exits. */
export function runService(layout: Layout, { name, argv, env }: Service): Promise<unknown> {
  return once(spawnLogged(argv, layout.log(name), { cwd: layout.root, env }), 'exit');
}

/** Runs a service, and restarts it whenever it exits. */
export function keepRunning(layout: Layout, service: Service): Promise<never> {
  return keepAlive(layout, service.name, () => runService(layout, service));
}

/** Ends one of the sandbox's own processes, with the reason as the last lines of its log. */
export function die(error: unknown): never {
  console.error(messageOf(error));
  process.exit(1);
}
