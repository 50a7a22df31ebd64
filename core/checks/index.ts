import * as z from 'zod';
import { oneOf } from '../base/input/fields.js';
import { jobCheck } from './job.js';
import { prometheusCheck } from './prometheus.js';
import { type ReadyCheck, readyCheck } from './ready.js';
import { runtimeClassCheck } from './runtime-class.js';
import { selinuxCheck } from './selinux.js';
import { signalCheck } from './signal.js';
import { volumeCheck } from './volume.js';

export const CHECK_KINDS = {
  ready: readyCheck,
  signal: signalCheck,
  job: jobCheck,
  runtimeClass: runtimeClassCheck,
  volume: volumeCheck,
  selinux: selinuxCheck,
  prometheus: prometheusCheck,
};

/** As a profile may have them. */
export const checksSchema = z
  .array(oneOf(CHECK_KINDS))
  .max(20, 'must have at most 20 checks')
  .refine((checks) => {
    const names = checks.flatMap(({ signal }) => (signal ? [signal.name] : []));
    return names.length < 2 || (new Set(names).size === names.length && !names.includes(undefined));
  }, 'with several signal checks, each needs a name of its own');

export type Check = z.output<typeof checksSchema>[number];

export const readyChecksOf = (checks: Check[]): ReadyCheck[] => checks.flatMap(({ ready }) => ready ?? []);

/** A burn-in always has `ready`. Where handlers were changed, it also tries the default one and each of `classes`. */
export function withImplied(checks: Check[], classes?: string[]): Check[] {
  const untried = (classes ? [undefined, ...new Set(classes)] : []).filter(
    (name) => !checks.some(({ runtimeClass }) => runtimeClass && runtimeClass.name === name),
  );
  const ready = readyChecksOf(checks).length > 0 ? [] : [{ ready: {} }];
  return [...ready, ...checks, ...untried.map((name) => ({ runtimeClass: { name } }))];
}
