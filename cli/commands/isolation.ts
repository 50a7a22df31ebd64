import type { Command } from 'commander';
import { onRun } from '../action.js';
import { clusterFlags, detachFlag } from '../flags.js';

export function isolation(program: Command): void {
  const parent = program.command('isolation').description('keep labelled pods from reaching other namespaces');

  const enable = parent.command('enable').description('give every namespace the isolation policy, and keep it so');
  enable.requiredOption('--pod-cidrs <cidrs>', "the cluster's pod CIDRs, separated by commas");
  onRun(clusterFlags(detachFlag(enable)), async (call) => (await import('../handlers/isolation.js')).enable(call));

  const disable = parent.command('disable').description("remove Haulout's isolation policies");
  onRun(clusterFlags(detachFlag(disable)), async (call) => (await import('../handlers/isolation.js')).disable(call));

  const status = parent.command('status').description('show the setting, the policies and the reconciler');
  onRun(clusterFlags(status), async (call) => (await import('../handlers/isolation.js')).status(call));
}
