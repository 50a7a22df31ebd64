import { z } from 'zod';
import { flag, plainText, recordOf } from '../base/input/fields.js';
import { withShortForm } from '../base/input/short-forms.js';

const LABEL = '[a-z0-9]([a-z0-9-]*[a-z0-9])?';

const registryName = z
  .string()
  .max(240)
  .regex(
    new RegExp(`^(_default|${LABEL}(\\.${LABEL})*(:\\d{1,5})?)$`),
    'must be a host such as docker.io or example.test:5000, or _default',
  );

const mirrorFields = {
  url: z
    .string()
    .max(2048)
    .regex(
      /^https?:\/\/([A-Za-z0-9][A-Za-z0-9.-]*|\[[0-9A-Fa-f:.]+\])(:\d{1,5})?(\/[\w.~/-]*)?$/,
      'must be an http or https URL with no user, password or query',
    )
    .describe('The address of the mirror.'),
  capabilities: z
    .array(z.enum(['pull', 'resolve', 'push']))
    .min(1)
    .optional()
    .describe('What it is used for. Default: pull and resolve.'),
  skipVerify: flag('Accepts any certificate from the mirror. Default: false.'),
  overridePath: flag("The URL's path is the API's root, in place of /v2. Default: false."),
};

type Mirrors<Mirror, Written> = z.ZodType<
  Record<string, Mirror[] | null>,
  Record<string, (Written | string)[] | Written | string | null>
>;

/** Builds the schema of all mirrors by registry, from the schema of one mirror. */
function registryOf<Mirror extends { url: string }, Written>(
  mirror: z.ZodType<Mirror, Written>,
): z.ZodObject<{ mirrors: Mirrors<Mirror, Written> }, z.core.$strict> {
  const list = z
    .array(withShortForm('text', (item) => (typeof item === 'string' ? { url: item } : item), mirror))
    .min(1, 'must name a mirror; null removes them all')
    .max(20)
    .refine((mirrors) => new Set(mirrors.map(({ url }) => url)).size === mirrors.length, 'names a URL twice');
  const oneOrMore = withShortForm(
    'item',
    (value) => (value === null || Array.isArray(value) ? value : [value]),
    list.nullable(),
  );
  return z.strictObject({
    mirrors: recordOf(registryName, oneOrMore).describe('Merged by registry into what the host has; null removes.'),
  });
}

// These carry their own message, because the usual one quotes the bad value, which may be a password.
const secretReference = z.strictObject(
  {
    secret: z
      .string()
      .regex(new RegExp(`^(?=.{1,253}$)${LABEL}(\\.${LABEL})*$`), 'must be the name of a Secret')
      .describe('The name of a Secret in `host.namespace`.'),
  },
  { error: 'must be {secret: NAME}' },
);
const file = plainText.min(1);

/** Mirrors as a workflow takes them. */
export const registrySchema = registryOf(
  z.strictObject({
    ...mirrorFields,
    ca: secretReference.optional().describe('A Secret with the key ca.crt. Default: none.'),
    client: secretReference.optional().describe('A Secret with the keys tls.crt and tls.key. Default: none.'),
    credentials: secretReference.optional().describe('A Secret with the keys username and password. Default: none.'),
  }),
);

const fileMirror = z.strictObject({
  ...mirrorFields,
  ca: z.strictObject({ file }, { error: 'must be {file: PATH}' }).optional(),
  client: z
    .strictObject({ certFile: file, keyFile: file }, { error: 'must be {certFile: PATH, keyFile: PATH}' })
    .optional(),
  credentials: z
    .strictObject(
      { usernameFile: file, passwordFile: file },
      { error: 'must be {usernameFile: PATH, passwordFile: PATH}' },
    )
    .optional(),
});

/** Mirrors as the host program takes them. The files are where the program runs: in its pod, or on the machine. */
export const registryFilesSchema = registryOf(fileMirror);

export type Registry = z.output<typeof registrySchema>;
export type Mirror = z.output<typeof fileMirror>;
