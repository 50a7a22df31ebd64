import type { V1Container, V1ContainerStatus } from '@kubernetes/client-node';
import type { KubePod, Wire } from '../../../core/base/kubernetes/objects.js';
import { timestamp } from './conditions.js';
import { NOT_RUN, readCommand, type Script } from './script.js';

export interface Clock {
  /** When the pod started, in ms. */
  started: number;
  now: number;
}

export type ContainerStatus = Wire<V1ContainerStatus>;

/** On a Pod: the seconds from its start until it is Ready, or `never`. */
const READY_AFTER_ANNOTATION = 'haulout/simulated-ready-after';
const BACK_OFF_MS = 10_000;
const CRASH_LOOP = { waiting: { reason: 'CrashLoopBackOff', message: 'Simulated: this container keeps failing.' } };

/** What a container's command would do. One that always restarts is taken for a server, and never ends. */
export function scriptOf(pod: KubePod, { command = [], args = [] }: Wire<V1Container>): Script {
  const script = readCommand([...command, ...args]);
  if ((pod.spec?.restartPolicy ?? 'Always') !== 'Always') return script;
  return { ...script, seconds: Infinity, output: script.understood ? script.output : [] };
}

/** A container's status now, and the time at which it changes next. */
export function containerStatus(
  pod: KubePod,
  container: Wire<V1Container>,
  { started, now }: Clock,
): { status: ContainerStatus; changesAt: number } {
  const { name, image = '' } = container;
  const idle = { name, image, imageID: '', ready: false, started: false, restartCount: 0 };
  const readyAfter = pod.metadata.annotations?.[READY_AFTER_ANNOTATION];
  if (readyAfter === 'never') return { status: { ...idle, state: CRASH_LOOP }, changesAt: Infinity };

  const { seconds, exitCode, understood } = scriptOf(pod, container);
  const startedAt = timestamp(started);
  const ends = started + seconds * 1000;
  if (now < ends) {
    const readyAt = started + (Number(readyAfter) || 0) * 1000;
    const status = { ...idle, started: true, ready: now >= readyAt, state: { running: { startedAt } } };
    return { status, changesAt: status.ready ? ends : Math.min(readyAt, ends) };
  }
  const terminated = {
    exitCode,
    reason: exitCode === 0 ? 'Completed' : 'Error',
    ...(!understood && { message: NOT_RUN }),
    startedAt,
    finishedAt: timestamp(ends),
  };
  if (exitCode === 0 || pod.spec?.restartPolicy === 'Never') {
    return { status: { ...idle, state: { terminated } }, changesAt: Infinity };
  }
  // A Job counts these restarts against its backoffLimit.
  const restartCount = Math.floor((now - ends) / BACK_OFF_MS) + 1;
  const status = { ...idle, restartCount, state: CRASH_LOOP, lastState: { terminated } };
  return { status, changesAt: ends + restartCount * BACK_OFF_MS };
}
