// Forgives how people write a file by hand, wherever its schema leaves only one meaning. Anything else is left as it
// is, for `validate` to refuse.
import * as z from 'zod';
import { type Fields, isFields, ownValue } from '../object.js';
import { SHORT_FORMS } from './short-forms.js';
import { looseSpelling } from './suggest.js';

type Schema = z.core.$ZodType;

const BOOLEANS = new Map(Object.entries({ true: true, yes: true, on: true, false: false, no: false, off: false }));

/** The one known word that differs from this one only in letter case and separators, or else the word itself. */
function knownSpelling(word: string, known: readonly string[]): string {
  const alike = known.filter((each) => looseSpelling(each) === looseSpelling(word));
  return alike.length === 1 ? (alike[0] ?? word) : word;
}

/** The first reading of a text that the schema accepts: as it is, trimmed, or as a boolean, number or keyword. */
function normalizeText(schema: Schema, text: string): unknown {
  const trimmed = text.trim();
  const meanings = [
    text,
    trimmed,
    BOOLEANS.get(trimmed.toLowerCase()),
    /^-?(0|[1-9]\d*)(\.\d+)?$/.test(trimmed) ? Number(trimmed) : undefined,
    schema instanceof z.ZodEnum ? knownSpelling(trimmed, schema.options.map(String)) : undefined,
  ];
  return meanings.find((meaning) => meaning !== undefined && z.safeParse(schema, meaning).success) ?? text;
}

/** Respells an object's keys as its schema has them, and normalizes their values. */
function normalizeFields({ shape }: z.ZodObject<Record<string, Schema>>, fields: Fields): Fields {
  const taken = new Set(Object.keys(fields));
  return Object.fromEntries(
    Object.entries(fields).map(([written, value]) => {
      const meant = knownSpelling(written, Object.keys(shape));
      // Two spellings of one key stay apart, so that validation refuses one and neither is silently dropped.
      const key = taken.has(meant) ? written : meant;
      taken.add(key);
      const field = ownValue(shape, key);
      return [key, field ? normalize(field, value) : value];
    }),
  );
}

/** Corrects the letter case of keys and keywords, stray spaces, and numbers and booleans written as text. */
export function normalize(schema: Schema, value: unknown): unknown {
  if (schema instanceof z.ZodOptional || schema instanceof z.ZodNullable || schema instanceof z.ZodDefault)
    return normalize(schema.unwrap(), value);
  if (schema instanceof z.ZodPipe) {
    const { out } = schema;
    const isKind = SHORT_FORMS.get(schema)?.form === 'kind' && typeof value === 'string' && out instanceof z.ZodObject;
    if (isKind) return knownSpelling(value, Object.keys(out.shape));
    return normalize(schema.in instanceof z.ZodTransform ? out : schema.in, value);
  }
  if (schema instanceof z.ZodArray)
    return Array.isArray(value)
      ? value.map((item) => normalize(schema.element, item))
      : normalize(schema.element, value);
  if (typeof value === 'string') return normalizeText(schema, value);
  if (!isFields(value)) return value;
  if (schema instanceof z.ZodObject) return normalizeFields(schema, value);
  if (!(schema instanceof z.ZodRecord)) return value;
  // These keys are the user's own names, and stay as they are.
  return Object.fromEntries(Object.entries(value).map(([key, each]) => [key, normalize(schema.valueType, each)]));
}
