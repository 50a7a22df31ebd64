import { jobOutcome } from '../../core/commands/job.js';
import { type CommandOutcome, KEPT_CHARACTERS, OUTCOME_UNKNOWN } from '../../core/commands/outcome.js';
import type { ResolvedCommand } from '../../core/commands/resolve.js';
import { secretsOf } from '../../core/commands/secrets.js';
import type { HttpCommand, JobCommand } from '../../core/commands/settings.js';
import { commandCall } from '../../core/host/call.js';
import { ASSUME_HINT, commandKey } from '../../core/steps/unknown-outcome.js';
import type { Run } from '../run/run.js';
import { StepFailure } from './failure.js';
import { askHost, ATTEMPTS } from './host.js';
import type { StepRunner } from './index.js';
import { runJob } from './job.js';

function asJob(run: Run, command: JobCommand, { name, timeout }: ResolvedCommand): Promise<CommandOutcome> {
  const log = { secrets: secretsOf({ job: command }), characters: KEPT_CHARACTERS };
  return runJob(run, {
    does: `runs the command ${name}`,
    start: (a, input) => a.startCommandJob({ ...input, command, timeout }),
    read: async (end) => ({
      ...jobOutcome(end, timeout),
      ...(end.how === 'ended' && {
        output: await run.call("Read the command's output", (a) =>
          a.readStepLog({ ...run.claim, ...log, pod: end.pod }),
        ),
      }),
    }),
  });
}

function asCall(run: Run, call: HttpCommand, { name, timeout }: ResolvedCommand): Promise<CommandOutcome> {
  return run.board.waiting({ for: `the answer to the command ${name}, for up to ${timeout}` }, () =>
    run.step('Make the HTTP call of a command', (a, claim) => a.callHttp({ ...claim, call, timeout })),
  );
}

async function carryOut(run: Run, command: ResolvedCommand): Promise<CommandOutcome> {
  const { name, host, job, http, repeatable } = command;
  if (host) {
    const result = await askHost(run, `runs the command ${name}`, commandCall(host, command));
    return { error: result.error, ...result.command };
  }
  for (let attempt = 1; ; attempt++) {
    const outcome = await (job ? asJob(run, job, command) : asCall(run, http as HttpCommand, command));
    if (outcome.error?.type !== OUTCOME_UNKNOWN || !repeatable || attempt === ATTEMPTS) return outcome;
  }
}

export const command: StepRunner<'command'> = {
  async run(run, { name }, planned) {
    const resolved = planned.command as ResolvedCommand;
    const { checkpoint } = run.board;
    const key = commandKey(planned);
    const details = { name, params: resolved.values };
    if (checkpoint.assumedDone?.includes(key)) {
      checkpoint.assumedDone = checkpoint.assumedDone.filter((each) => each !== key);
      return { message: `${name} was not run again: the retry takes it as done.`, details };
    }
    run.stopIfCancelled();
    // Noted first, since a run that is terminated gets no later chance.
    const others = checkpoint.unknown ?? [];
    if (!resolved.repeatable) checkpoint.unknown = [...others, key];
    const { error, ...kept } = await carryOut(run, resolved);
    // A program that times out is stopped, but a server may still act on a call.
    const unknown =
      error?.type === OUTCOME_UNKNOWN || (error?.type === 'CommandTimedOut' && resolved.http !== undefined);
    const open = unknown && !resolved.repeatable;
    if (!open) checkpoint.unknown = others;
    if (!error) return { message: `${name} succeeded.`, details: { ...details, ...kept } };
    const message = `The command ${name} did not succeed: ${error.message}${open ? ` ${ASSUME_HINT}` : ''}`;
    throw new StepFailure({ ...error, message }, { ...details, ...kept });
  },
};
