import type { Command } from 'commander';
import { onRun } from '../action.js';
import { clusterFlags, decisionFlags, runFlags } from '../flags.js';

const DIRECT = 'write to the Node without Temporal, for when that is down';

export function node(program: Command): void {
  const parent = program.command('node').description('hold, release and inspect nodes');

  const hold = parent.command('hold <node>').description('keep new pods off a node until it is released');
  runFlags(hold.option('--reason <text>', 'why').option('--direct', DIRECT));
  onRun(hold, async (call) => (await import('../handlers/gate.js')).hold(call));

  const release = parent.command('release <node>').description('lift a hold, with no burn-in');
  runFlags(release.option('--force', 'record a re-verify on a node that is not held').option('--direct', DIRECT));
  onRun(release, async (call) => (await import('../handlers/gate.js')).release(call));

  const status = parent.command('status [node]').description('show the gate and the run of one node, or of all');
  onRun(clusterFlags(status), async (call) => (await import('../handlers/status.js')).status(call));

  const off = parent.command('powered-off <node>').description("tell a dead machine's drain that the power is off");
  onRun(decisionFlags(off), async (call) => (await import('../handlers/decide.js')).send(call, 'poweredOff'));
}
