import { codeOf, messageOf } from '../../../core/base/errors.js';
import { CRI_PLUGINS } from '../../../core/containerd/layout.js';
import type { Table } from '../../../core/containerd/toml.js';
import type { Machine } from '../machine/machine.js';
import { call, UNIMPLEMENTED } from './grpc.js';

const VERBOSE = Buffer.from([0x08, 0x01]);
const SANDBOX_READY = 0;

/** `running` is the daemon's CRI configuration. `dead` means that the daemon is up without CRI, and will stay so. */
export type CriStatus = { running: Table } | { running?: undefined; cause: string; dead: boolean };

const socketOf = ({ files, settings }: Machine): string => files.local(settings.socket);

async function pluginError(socket: string): Promise<string> {
  const reply = await call(socket, 'containerd.services.introspection.v1.Introspection/Plugins').catch(() => undefined);
  const errors = (reply?.messages(1) ?? [])
    .filter((plugin) => CRI_PLUGINS.includes(`${plugin.text(1)}.${plugin.text(2)}`))
    .map((plugin) => plugin.message(7).text(2));
  return errors.find(Boolean) ?? 'its CRI plugin is not loaded';
}

export async function criStatus(machine: Machine): Promise<CriStatus> {
  const socket = socketOf(machine);
  try {
    const reply = await call(socket, 'runtime.v1.RuntimeService/Status', VERBOSE);
    const ready = reply
      .message(1)
      .messages(1)
      .find((condition) => condition.text(1) === 'RuntimeReady');
    if (ready?.integer(2) !== 1) return { cause: `its runtime is not ready: ${ready?.text(4) ?? ''}`, dead: false };
    const config = reply.messages(2).find((entry) => entry.text(1) === 'config');
    return { running: JSON.parse(config?.text(2) ?? '{}') as Table };
  } catch (error) {
    const dead = codeOf(error) === UNIMPLEMENTED;
    return { cause: dead ? await pluginError(socket) : messageOf(error), dead };
  }
}

/** The pods that have a live sandbox, as namespace/name. */
export async function runningPods(machine: Machine): Promise<{ pod: string; handler: string }[]> {
  const reply = await call(socketOf(machine), 'runtime.v1.RuntimeService/ListPodSandbox');
  return reply
    .messages(1)
    .filter((sandbox) => sandbox.integer(3) === SANDBOX_READY)
    .map((sandbox) => ({
      pod: `${sandbox.message(2).text(3)}/${sandbox.message(2).text(1)}`,
      handler: sandbox.text(7),
    }));
}
