// Reads a file as its author meant it, where its schema leaves one meaning. The rest stays, for `validate` to refuse.
import * as z from 'zod';
import { type Fields, isFields } from './object.js';
import { SHORT_FORMS } from './short-forms.js';
import { fold } from './suggest.js';

type Schema = z.core.$ZodType;

const BOOLEANS = new Map(Object.entries({ true: true, yes: true, on: true, false: false, no: false, off: false }));

function spelling(word: string, known: readonly string[]): string {
  const alike = known.filter((each) => fold(each) === fold(word));
  return alike.length === 1 ? (alike[0] ?? word) : word;
}

function mendText(schema: Schema, text: string): unknown {
  const bare = text.trim();
  const meanings = [
    text,
    bare,
    BOOLEANS.get(bare.toLowerCase()),
    /^-?(0|[1-9]\d*)(\.\d+)?$/.test(bare) ? Number(bare) : undefined,
    schema instanceof z.ZodEnum ? spelling(bare, schema.options.map(String)) : undefined,
  ];
  return meanings.find((meaning) => meaning !== undefined && z.safeParse(schema, meaning).success) ?? text;
}

function mendFields({ shape }: z.ZodObject<Record<string, Schema>>, fields: Fields): Fields {
  const taken = new Set(Object.keys(fields));
  return Object.fromEntries(
    Object.entries(fields).map(([written, value]) => {
      const meant = spelling(written, Object.keys(shape));
      // Two spellings of one key stay two, so that neither wins in silence.
      const key = taken.has(meant) ? written : meant;
      taken.add(key);
      const field = Object.hasOwn(shape, key) ? shape[key] : undefined;
      return [key, field ? mend(field, value) : value];
    }),
  );
}

/** Mends the letter case of keys and keywords, stray spaces, and numbers and booleans that are written as text. */
export function mend(schema: Schema, value: unknown): unknown {
  if (schema instanceof z.ZodOptional || schema instanceof z.ZodNullable || schema instanceof z.ZodDefault)
    return mend(schema.unwrap(), value);
  if (schema instanceof z.ZodPipe) {
    const { out } = schema;
    const isKind = SHORT_FORMS.get(schema)?.form === 'kind' && typeof value === 'string' && out instanceof z.ZodObject;
    if (isKind) return spelling(value, Object.keys(out.shape));
    return mend(schema.in instanceof z.ZodTransform ? out : schema.in, value);
  }
  if (schema instanceof z.ZodArray)
    return Array.isArray(value) ? value.map((item) => mend(schema.element, item)) : mend(schema.element, value);
  if (typeof value === 'string') return mendText(schema, value);
  if (!isFields(value)) return value;
  if (schema instanceof z.ZodObject) return mendFields(schema, value);
  if (!(schema instanceof z.ZodRecord)) return value;
  // These keys are the user's own names, and stay as they are.
  return Object.fromEntries(Object.entries(value).map(([key, each]) => [key, mend(schema.valueType, each)]));
}
