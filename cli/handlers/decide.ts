// A person's decisions, sent to the run that owns the node.
import type * as z from 'zod';
import type { Waiver } from '../../core/base/blockers.js';
import { allowSchema, decisionSchema, verdictSchema } from '../../core/contract/messages.js';
import type { Invocation } from '../action.js';
import { Connections } from '../connections.js';
import type { ClusterFlags } from '../flags.js';
import { nodeArgument, readInput } from '../input.js';

type Call = Invocation<ClusterFlags & Partial<Record<'by' | 'note' | 'check' | 'token' | 'pod' | 'blocker', string>>>;

async function updateRun<T>(call: Call, update: string, schema: z.ZodType, fields: object): Promise<T> {
  const node = await nodeArgument(call.args[0]);
  const payload = await readInput(schema, { by: call.flags.by, note: call.flags.note, ...fields });
  const { findRunOfNode } = await import('../../client/find.js');
  const { sendUpdate } = await import('../../client/messages.js');
  return Connections.during(call.flags, async (connections) => {
    const { temporal, handle } = await findRunOfNode(connections, node, 'open');
    return sendUpdate<T>(temporal, handle, update, payload);
  });
}

/** Sends a decision that the run answers with a sentence, and prints that. */
export async function send(call: Call, update: string, schema: z.ZodType = decisionSchema, fields = {}): Promise<void> {
  const message = await updateRun<string>(call, update, schema, fields);
  call.output.result({ node: call.args[0], message }, message);
}

export function verdict(call: Call, passed: boolean): Promise<void> {
  const { check, token } = call.flags;
  return send(call, 'submitVerdict', verdictSchema, { passed, check, token });
}

export async function allow(call: Call): Promise<void> {
  const { pod, blocker } = call.flags;
  const waiver = await updateRun<Waiver>(call, 'allow', allowSchema, { pod, blocker });
  call.output.result(waiver, `${waiver.blocker} is waived for ${waiver.pod} (UID ${waiver.uid}), by ${waiver.by}.`);
}
