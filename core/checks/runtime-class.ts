import * as z from 'zod';
import { objectName, positiveDuration } from '../base/input/fields.js';
import { type ProbePlan, shellPod } from './probe.js';

/** The kubelet tries a failed sandbox again within this time. */
const START_TIMEOUT = '15s';

export const runtimeClassCheck = z
  .strictObject({
    name: objectName.optional().describe("The RuntimeClass. Default: none, which tries the node's default handler."),
    startTimeout: positiveDuration
      .optional()
      .describe(`How long a known cause may keep the pod from starting. Default: ${START_TIMEOUT}.`),
  })
  .describe('A probe pod must succeed on the node under this class.');

export type RuntimeClassCheck = z.output<typeof runtimeClassCheck>;

export function runtimeClassProbe({ name, startTimeout = START_TIMEOUT }: RuntimeClassCheck, image: string): ProbePlan {
  return {
    subject: name ? `RuntimeClass ${name}` : 'Default handler',
    template: { spec: { ...shellPod(image, 'echo started'), runtimeClassName: name } },
    startTimeout,
  };
}
