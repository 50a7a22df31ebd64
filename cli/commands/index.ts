// The files in this folder declare the commands and their flags. Their code is loaded only when they run, mostly from
// ../handlers, so that `--help` is quick.
import type { Command } from 'commander';
import { registry, runtime } from './containerd.js';
import { host } from './host.js';
import { isolation } from './isolation.js';
import { drain, maintain, verify } from './lifecycle.js';
import { node } from './node.js';
import { doctor, worker } from './operate.js';
import { rollout } from './rollout.js';
import { sandbox } from './sandbox.js';
import { allow, burnIn, cancel, report, retry, work } from './steer.js';
import { triggers } from './triggers.js';
import { up } from './up.js';

/** Every command, in the order of `--help`. */
export const commands: ((program: Command) => void)[] = [
  maintain,
  drain,
  verify,
  rollout,
  node,
  runtime,
  registry,
  host,
  burnIn,
  work,
  allow,
  cancel,
  retry,
  report,
  isolation,
  triggers,
  up,
  worker,
  doctor,
  sandbox,
];
