import * as z from 'zod';
import { flag, imageName, objectName, positiveDuration, quantity, refuse, text } from '../base/input/fields.js';
import type { PodTemplate } from '../jobs/job.js';
import type { ProbePlan } from './probe.js';

const argumentsSchema = z.array(z.string().max(16_384)).max(100);
const resourceAmounts = z.record(text(317), quantity);

const template = z.looseObject({
  metadata: z.looseObject({}).optional().describe('Labels and annotations. Default: none.'),
  spec: z
    .looseObject({
      containers: z.array(z.looseObject({})).min(1, 'must have a container').describe('All must exit 0.'),
    })
    .describe('A pod spec. Haulout pins it to the node, and sets `restartPolicy` to `Never`.'),
});

export const jobCheck = z
  .strictObject({
    image: imageName.optional().describe('The image to run. Required, unless there is a `template`.'),
    command: argumentsSchema.optional().describe("Default: the image's entrypoint."),
    args: argumentsSchema.optional().describe("Default: the image's own."),
    env: z
      .record(z.string().regex(/^[A-Za-z_][\w.-]*$/, "must be a variable's name"), z.string().max(16_384))
      .optional()
      .describe("Variables. They are kept in the run's history, so take secrets in a `template`. Default: none."),
    resources: z
      .strictObject({
        requests: resourceAmounts.optional().describe('Default: the limits.'),
        limits: resourceAmounts.optional().describe('Default: none.'),
      })
      .optional()
      .describe('As in a container. Default: none.'),
    gpus: z.int().min(1).optional().describe('Short for a limit of `nvidia.com/gpu`. Default: none.'),
    runtimeClass: objectName.optional().describe("Default: the node's default handler."),
    pullSecrets: z.array(objectName).max(20).optional().describe("Secrets in the probes' namespace. Default: none."),
    privileged: flag('Only in a profile. Default: false.'),
    template: template.optional().describe('A whole pod template, in place of the fields above. Only in a profile.'),
    startTimeout: positiveDuration
      .optional()
      .describe('How long a known cause may keep the pod from starting. Default: no limit.'),
  })
  .superRefine(({ template: podTemplate, startTimeout, ...fields }, context) => {
    if (podTemplate) for (const key of Object.keys(fields)) refuse(context, [key], 'must go inside the template');
    else if (fields.image === undefined) refuse(context, ['image'], 'is required');
  })
  .describe('Runs a Job on the node, once. Exit code 0 passes.');

type JobCheck = z.output<typeof jobCheck>;

const asText = (given: Record<string, string | number> = {}): Record<string, string> =>
  Object.fromEntries(Object.entries(given).map(([name, amount]) => [name, String(amount)]));

/** Builds the pod template of a check that gives its image and other fields one by one. */
function templateOf({ image, command, args, env = {}, resources, gpus, ...check }: JobCheck): PodTemplate {
  const limits = asText({ ...resources?.limits, ...(gpus && { 'nvidia.com/gpu': gpus }) });
  const container = {
    name: 'burn-in',
    image,
    command,
    args,
    env: Object.entries(env).map(([name, value]) => ({ name, value })),
    resources: { requests: asText(resources?.requests), limits },
    securityContext: check.privileged ? { privileged: true } : undefined,
  };
  const imagePullSecrets = check.pullSecrets?.map((name) => ({ name }));
  return { spec: { runtimeClassName: check.runtimeClass, imagePullSecrets, containers: [container] } };
}

export function jobProbes(check: JobCheck): ProbePlan[] {
  const template = (check.template as PodTemplate | undefined) ?? templateOf(check);
  return [{ template, startTimeout: check.startTimeout }];
}
