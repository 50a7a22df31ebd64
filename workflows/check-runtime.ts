import { HauloutError } from '../core/base/errors.js';
import { checkRuntimeInput } from '../core/contract/inputs.js';
import type { HostResult } from '../core/host/result.js';
import { summaryOf } from '../core/host/summary.js';
import { runOnNode } from './run/run-on-node.js';
import { readInput } from './runtime/workflow.js';
import { runOnHost } from './steps/pods.js';

/** Reports what is wrong with containerd on a node, and changes nothing. Findings are its result, not a failure. */
export function checkRuntime(raw?: unknown): Promise<HostResult & { node: string; message: string }> {
  return runOnNode({ firstPhase: 'checking', locks: false }, async (run) => {
    const input = readInput(checkRuntimeInput, raw);
    await run.begin(input);
    const request = { operation: 'runtime-check', runtime: input.runtime, preflight: false } as const;
    const result = await runOnHost(run, 'checks containerd', { request });
    if (result.error) throw new HauloutError(result.error.type, result.error.message);
    const message = summaryOf(request, result);
    return { phase: 'done', message, result: { node: input.node, message, ...result } };
  });
}
