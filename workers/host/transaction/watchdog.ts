import { HauloutError, messageOf } from '../../../core/base/errors.js';
import { shellWord } from '../../../core/base/escape.js';
import { leavePodCgroups } from '../machine/cgroup.js';
import type { Machine } from '../machine/machine.js';
import { poll } from '../machine/poll.js';
import { startTimeOf } from '../machine/process.js';
import { journalPath } from './journal.js';
import { lockPath } from './lock.js';
import { shellCommand, undoPath } from './undo.js';

const ARM_SECONDS = 30;

/**
 * While the journal holds the change's ID, a free lock means that the program has died, and the watchdog undoes the
 * change. A program that outlasts a restart and its rollback is stuck, and is killed.
 */
function script(machine: Machine, id: string): string {
  const patience = Math.ceil(3 * machine.settings.restartTimeoutSeconds) + 120;
  const undo = `${shellCommand(['sh', undoPath(machine, 'undo.sh'), 'restart'])} 9>&-`;
  return `export PATH=${shellWord(machine.path.join(':'))}
exec 9>>${shellWord(lockPath(machine))} >${shellWord(undoPath(machine, 'watchdog.log'))} 2>&1
unverified() { ${shellCommand(['grep', '-q', id, journalPath(machine)])}; }
: >${shellWord(undoPath(machine, 'armed'))}
waited=0
until flock -n 9; do
  unverified || exit 0
  if [ $waited -ge ${patience} ] && grep -q ' ${startTimeOf(process.pid) ?? 'unknown'} ' /proc/${process.pid}/stat; then
    kill -9 ${process.pid}
  fi
  sleep 1
  waited=$((waited + 1))
done
unverified || exit 0
for pause in 1 5 15; do
  ${undo} && exit 0
  sleep $pause
done
`;
}

async function startUnderSystemd(machine: Machine, id: string, argv: string[]): Promise<boolean> {
  if (!machine.files.stat('/run/systemd/system') || !machine.find('systemd-run')) return false;
  const unit = [`--unit=haulout-rollback-${id}`, '--property=KillMode=process'];
  return (await machine.run(['systemd-run', '--quiet', ...unit, ...argv], ARM_SECONDS)).code === 0;
}

function startDetached(machine: Machine, argv: string[]): void {
  const child = machine.start(argv, 'ignore').on('error', () => undefined);
  child.unref();
  if (machine.reach === 'pod' && child.pid !== undefined) leavePodCgroups(machine.files, child.pid);
}

/** Starts the rollback outside this process and its pod. It ends by itself once the journal drops the ID. */
export async function armWatchdog(machine: Machine, id: string): Promise<void> {
  const path = undoPath(machine, 'watchdog.sh');
  try {
    machine.files.write(path, script(machine, id));
    const argv = [machine.find('sh') ?? 'sh', path];
    if (!(await startUnderSystemd(machine, id, argv))) startDetached(machine, argv);
    if (!(await poll(ARM_SECONDS, () => machine.files.stat(undoPath(machine, 'armed')))))
      throw new Error('it did not start');
  } catch (error) {
    throw new HauloutError('RollbackNotArmed', `The rollback ${path} could not be armed: ${messageOf(error)}.`);
  }
}
