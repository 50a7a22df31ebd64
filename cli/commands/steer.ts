// Commands for a run that has already started.
import type { Command } from 'commander';
import { onRun } from '../action.js';
import { byFlag, clusterFlags, decisionFlags, detachFlag } from '../flags.js';

const decide = (): Promise<typeof import('../handlers/decide.js')> => import('../handlers/decide.js');

export function burnIn(program: Command): void {
  const parent = program.command('burn-in').description('give the verdict that a burn-in waits for');
  for (const verdict of ['pass', 'fail']) {
    const command = parent
      .command(`${verdict} <node>`)
      .description(verdict === 'pass' ? 'the node is good' : 'the node is not good, and stays held')
      .option('--check <name>', 'which signal check, where several wait')
      .option('--token <token>', "this attempt's token");
    onRun(decisionFlags(command), async (call) => (await decide()).verdict(call, verdict === 'pass'));
  }
}

export function work(program: Command): void {
  const parent = program.command('work').description('report on a manual step');
  const done = parent.command('done <node>').description('the manual step is done');
  onRun(decisionFlags(done), async (call) => (await decide()).workDone(call));
}

export function allow(program: Command): void {
  const command = program
    .command('allow <node>')
    .description('waive one blocker for one pod')
    .requiredOption('--pod <namespace/name>', 'the pod')
    .requiredOption('--blocker <type>', 'the type of the blocker');
  onRun(decisionFlags(command), async (call) => (await decide()).allow(call));
}

export function cancel(program: Command): void {
  const command = program.command('cancel <node>').description("cancel a node's run; the node stays held");
  command.option('--restore', 'also put the node back as the run found it, unless work has begun');
  const direct = command.createOption('--direct', "with Temporal down: free the lock and remove the run's cordon");
  command.addOption(direct.conflicts('restore'));
  onRun(clusterFlags(byFlag(command)), async (call) => (await import('../handlers/cancel.js')).cancel(call));
}

export function retry(program: Command): void {
  const command = program
    .command('retry <node>')
    .description("start a node's last run again from the step that failed");
  const assume = command.createOption(
    '--assume <outcome>',
    'for a command whose outcome is unknown: skip it, or run it again',
  );
  command.addOption(assume.choices(['done', 'not-done']));
  onRun(clusterFlags(detachFlag(command)), async (call) => (await import('../handlers/retry.js')).retry(call));
}

export function report(program: Command): void {
  const command = program
    .command('report <node-or-run>')
    .description("print the record of a run or a rollout, or of a node's last run");
  command.option('--html <file>', 'also write it as one self-contained page, with a timeline');
  onRun(clusterFlags(command), async (call) => (await import('../handlers/report.js')).report(call));
}
