// What checks take from the worker's settings.
import * as z from 'zod';
import { absolutePath, text } from '../base/input/fields.js';

export const DEFAULT_PROBE_IMAGE = 'docker.io/library/busybox:1.37';

export const probeSettings = z.strictObject({
  image: text(500)
    .optional()
    .describe(
      `For \`runtimeClass\` and \`volume\` probes; it needs busybox's tools. Default: \`${DEFAULT_PROBE_IMAGE}\`.`,
    ),
});

const file = (what: string): z.ZodOptional<typeof absolutePath> =>
  absolutePath.optional().describe(`A file on the worker with ${what}, read at each query. Default: none.`);

export const prometheusSettings = z
  .strictObject({
    url: text(2000)
      .regex(/^https?:\/\/[^\s/@?#]+(\/[^\s?#]*)?$/, 'must be an http or https URL with no credentials or query in it')
      .describe('What comes before `/api/v1/query`.'),
    tokenFile: file('a bearer token'),
    username: text(200).optional().describe('For basic authentication. Default: none.'),
    passwordFile: file("that user's password"),
    caFile: file('the certificates to trust'),
    tenant: z
      .string()
      .regex(/^[!-~]{1,200}$/, 'must be printable ASCII with no spaces')
      .optional()
      .describe('Sent as `X-Scope-OrgID`. Default: none.'),
  })
  .refine(({ username, passwordFile }) => !username === !passwordFile, 'needs username and passwordFile together')
  .refine(({ username, tokenFile }) => !(username && tokenFile), 'takes tokenFile or username, not both');

export type PrometheusSettings = z.output<typeof prometheusSettings>;
