import { z } from 'zod';

/** Text that every TOML parser reads alike: no control characters and no half of a surrogate pair. */
export const plainText = z
  .string()
  .max(4096, 'is longer than 4096 characters')
  .regex(/^[^\p{Cc}\p{Cs}]*$/u, 'must not hold control characters');

export const absolutePath = plainText.refine((path) => path.startsWith('/'), 'must be an absolute path');

export const argument = z.string().refine((text) => !text.includes('\0'), 'must not hold a NUL character');

export const variableName = z.string().regex(/^[A-Za-z_]\w*$/, 'must be the name of an environment variable');

export const argumentList = z
  .array(argument)
  .refine(([program]) => Boolean(program), 'must start with the program to run');

type Keyed<Value> = z.ZodType<Record<string, z.output<Value>>, Record<string, z.input<Value>>>;

/** A record that refuses the key `__proto__`, which zod would drop without a word. */
export function keyed<Value extends z.ZodType>(key: z.ZodString, value: Value): Keyed<Value> {
  return z.preprocess(
    (input: unknown, context) => {
      if (typeof input === 'object' && input !== null && Object.hasOwn(input, '__proto__')) {
        context.addIssue({ code: 'custom', path: ['__proto__'], message: 'is not a valid key' });
      }
      return input;
    },
    z.record(key, value),
  ) as Keyed<Value>;
}
