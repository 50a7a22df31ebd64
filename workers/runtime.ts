// Sends the Temporal SDK's log to the worker's log.
import {
  type ActivityInterceptorsFactory,
  DefaultLogger,
  makeTelemetryFilterString,
  Runtime,
} from '@temporalio/worker';
import type { Log } from './log.js';

let installed = false;

/**
 * Installs the SDK's runtime, once. Call it late: it keeps the process alive until a connection has closed or failed.
 */
export function installRuntime(log: Log): void {
  if (installed) return;
  installed = true;
  Runtime.install({
    shutdownSignals: [],
    logger: new DefaultLogger('INFO', log),
    telemetryOptions: {
      logging: { filter: makeTelemetryFilterString({ core: 'ERROR', other: 'ERROR' }), forward: {} },
    },
  });
}

/** Adds the node that an activity works on to what is logged of it. */
export const addNodeToLogs: ActivityInterceptorsFactory = () => {
  let node: unknown;
  return {
    inbound: {
      execute(input, next) {
        node = (input.args[0] as { node?: unknown } | undefined)?.node;
        return next(input);
      },
    },
    outbound: { getLogAttributes: (attributes, next) => next({ ...attributes, node }) },
  };
};
