import * as z from 'zod';
import { readGate } from '../../gate/state.js';
import { createdAt } from '../history.js';
import type { TriggerKind } from '../kind.js';

const schema = z.strictObject({}).describe("A node joins with the gate's taint and no hold record: `verifyNode`.");

export const join: TriggerKind<typeof schema> = {
  schema,
  category: 'join',
  findEvents(_options, { node, prefix }) {
    const { taints, hold, verified } = readGate(node, prefix);
    // On a node that has been verified, a bare taint is somebody's hold.
    const joined = taints.some(({ effect }) => effect === 'NoSchedule') && !hold && !verified;
    return joined ? [{ what: "it joined with the gate's taint", since: createdAt(node) }] : [];
  },
};
