// The side of the stand-in systemctl that runs in a node's init. systemctl.ts is the command that calls it.
import type { CommandResult } from '../../programs/command.js';
import type { Unit } from './unit.js';

export const SYSTEMCTL_SOCKET = '/run/systemctl.sock';

/** What the systemctl command prints and exits with. With `reboot`, the node ends once it has answered. */
export type Answer = CommandResult & { reboot?: boolean };

const DONE = { code: 0, stdout: '', stderr: '' };
const refuse = (code: number, message: string): Answer => ({ code, stdout: '', stderr: `${message}\n` });

async function start(unit: Unit, name: string): Promise<Answer> {
  return (await unit.start()) ? DONE : refuse(1, `Job for ${name}.service failed. See /var/log/${name}.log.`);
}

const VERBS = new Map<string, (unit: Unit, name: string) => Answer | Promise<Answer>>([
  ['start', start],
  ['stop', (unit) => unit.stop().then(() => DONE)],
  ['restart', (unit, name) => unit.stop().then(() => start(unit, name))],
  ['is-active', ({ state }) => ({ ...DONE, code: state === 'active' ? 0 : 3, stdout: `${state}\n` })],
]);

/** Answers a command line of systemctl, with systemd's exit codes. */
export async function systemctl(units: Map<string, Unit>, args: string[]): Promise<Answer> {
  const [verb = '', ...names] = args.filter((arg) => !arg.startsWith('-'));
  if (verb === 'reboot') return { ...DONE, reboot: true };
  if (verb === 'daemon-reload') return DONE;
  const act = VERBS.get(verb);
  if (!act || names.length === 0) {
    return refuse(1, `The sandbox's systemctl knows only: reboot, daemon-reload, ${[...VERBS.keys()].join('|')} UNIT.`);
  }
  let stdout = '';
  let failure: Answer | undefined;
  for (const name of names.map((unit) => unit.replace(/\.service$/, ''))) {
    const unit = units.get(name);
    const answer = unit ? await act(unit, name) : refuse(5, `Unit ${name}.service not found.`);
    stdout += answer.stdout;
    if (answer.code !== 0) failure ??= answer;
  }
  return { ...(failure ?? DONE), stdout: args.includes('--quiet') || args.includes('-q') ? '' : stdout };
}
