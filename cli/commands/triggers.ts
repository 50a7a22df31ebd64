import type { Command } from 'commander';
import { onRun } from '../action.js';
import { byFlag, clusterFlags } from '../flags.js';

export function triggers(program: Command): void {
  const parent = program.command('triggers').description('see and reset what starts runs from events');

  const status = parent.command('status').description('show what the triggers did, and why an event waits');
  status.argument('[node]', 'default: all');
  onRun(clusterFlags(status), async (call) => (await import('../handlers/triggers.js')).status(call));

  const reset = parent.command('reset').description("close the circuit breaker, or forget a node's past events");
  reset.argument('[node]', 'forget its attempts, cool-downs, answers and alerts, and leave the breaker alone');
  reset.option('--force', 'close it though many nodes are still bad, and let their runs go ahead');
  onRun(clusterFlags(byFlag(reset)), async (call) => (await import('../handlers/triggers.js')).reset(call));
}
