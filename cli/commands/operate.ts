import type { Command } from 'commander';
import { onRun } from '../action.js';
import { clusterFlags } from '../flags.js';

export function worker(program: Command): void {
  const command = program.command('worker').description('run a worker');
  onRun(clusterFlags(command), async (call) => (await import('../handlers/serve.js')).worker(call));
}

export function doctor(program: Command): void {
  const command = program.command('doctor').description('check the settings, connections, permissions and workers');
  onRun(clusterFlags(command), async (call) => (await import('../handlers/doctor.js')).doctor(call));
}
