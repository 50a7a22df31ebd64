// The host program, which a host step's pod runs once. It reads one request from its environment, performs it on the
// node, and reports one result.
import { writeFileSync } from 'node:fs';
import { HauloutError, messageOf } from '../../core/base/errors.js';
import { validate } from '../../core/base/input/validate.js';
import { type HostRequest, hostRequestSchema, REQUEST_VARIABLE } from '../../core/host/request.js';
import type { HostResult } from '../../core/host/result.js';
import { terminationMessage } from '../../core/host/termination.js';
import { failureOf, perform } from './perform.js';

function readRequest(): HostRequest {
  let request: unknown;
  try {
    request = JSON.parse(process.env[REQUEST_VARIABLE] ?? '');
  } catch {
    throw new HauloutError('InvalidInput', `${REQUEST_VARIABLE} must hold a request as JSON.`);
  }
  return validate(hostRequestSchema, request, 'The request');
}

/** Writes the result to the pod's termination message, which the worker reads, and to its log. */
function report(result: HostResult): void {
  // The message comes first: it outlives a containerd that is down, and the log and the exit code may not.
  try {
    writeFileSync('/dev/termination-log', terminationMessage(result), { flag: 'r+' });
  } catch (error) {
    console.error(`No termination message was written: ${messageOf(error)}`);
  }
  console.log(JSON.stringify(result));
  process.exitCode = result.error ? 1 : 0;
}

// A pod that is deleted uses its grace period to finish.
process.on('SIGTERM', () => undefined);

void Promise.resolve()
  .then(() => perform(readRequest(), 'pod'))
  .catch(failureOf)
  .then(report);
