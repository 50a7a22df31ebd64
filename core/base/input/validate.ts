import type { z } from 'zod';
import { HauloutError } from '../errors.js';
import { MAX_DEPTH, tooDeep } from './limits.js';
import { didYouMean } from './suggest.js';

type Issue = z.core.$ZodIssue;
type RawIssue = z.core.$ZodRawIssue;

const MAX_PROBLEMS = 30;
const KINDS: Record<string, string> = {
  string: 'text',
  boolean: 'true or false',
  number: 'a number',
  int: 'a whole number',
  array: 'a list',
  object: 'an object',
  record: 'an object',
};

const clip = (text: string): string => (text.length > 60 ? `${text.slice(0, 60)}…` : text);

function unknownKeys(keys: string[], known: string[]): string {
  const named = keys
    .slice(0, MAX_PROBLEMS)
    .map((key) => `unknown key ${JSON.stringify(clip(key))} (${didYouMean(key, known)})`);
  return [...named, ...(keys.length > named.length ? [`and ${keys.length - named.length} more`] : [])].join('; ');
}

function wording(issue: RawIssue): string | undefined {
  switch (issue.code) {
    case 'unrecognized_keys':
      return unknownKeys(issue.keys, Object.keys((issue.inst as Partial<z.ZodObject> | undefined)?.shape ?? {}));
    case 'invalid_type': {
      if (issue.input === undefined) return 'is required';
      const hint = issue.expected === 'string' && typeof issue.input !== 'object' ? '; put it in quotes' : '';
      return `must be ${KINDS[issue.expected] ?? issue.expected}, not ${clip(JSON.stringify(issue.input))}${hint}`;
    }
    case 'invalid_value':
      return `must be one of ${issue.values.map(String).join(', ')}`;
    case 'invalid_key':
      return `is not a valid key: ${issue.issues.map(({ message }) => message).join(', ')}`;
    default:
      return undefined;
  }
}

function describe({ path, message }: Issue): string {
  const field = path.map((part) => (typeof part === 'number' ? `[${part}]` : `.${clip(String(part))}`)).join('');
  return field ? `${field.replace(/^\./, '')}: ${message}` : message;
}

/** Every bad field of a value, or the parsed value. */
export function tryValidate<T>(schema: z.ZodType<T>, value: unknown): { data: T } | { problems: string } {
  if (tooDeep(value)) return { problems: `it is nested more than ${MAX_DEPTH} levels deep` };
  const result = schema.safeParse(value, { error: wording });
  if (result.success) return { data: result.data };
  const problems = result.error.issues.map(describe);
  const more = problems.length > MAX_PROBLEMS ? [`and ${problems.length - MAX_PROBLEMS} more`] : [];
  return { problems: [...problems.slice(0, MAX_PROBLEMS), ...more].join('; ') };
}

/** Parses a value, or throws one error that names every bad field. `what` starts the message: "The input". */
export function validate<T>(schema: z.ZodType<T>, value: unknown, what: string, type = 'InvalidInput'): T {
  const result = tryValidate(schema, value);
  if ('data' in result) return result.data;
  throw new HauloutError(type, `${what} is invalid: ${result.problems}. Nothing was changed.`);
}
