import * as z from 'zod';
import type { Names } from './compare.js';

const NO_TERMS = ['$schema', 'description', 'title', 'examples', 'format', 'default'];

function* formsOf(schema, path: string) {
  const { anyOf, oneOf, properties = {}, items, additionalProperties, propertyNames, type, ...rest } = schema;
  const variants = Array.isArray(type) ? type.map((each) => ({ ...schema, type: each })) : (anyOf ?? oneOf);
  if (variants) {
    for (const variant of variants) yield* formsOf(variant, path);
    return;
  }
  const terms = Object.fromEntries(Object.entries(rest).filter(([key]) => !NO_TERMS.includes(key)));
  if ('const' in terms) Object.assign(terms, { enum: [terms.const], const: undefined });
  if (type === 'integer') terms.multipleOf = 1;
  if (additionalProperties === false) terms.closed = true;
  yield [path, JSON.parse(JSON.stringify({ type: type === 'integer' ? 'number' : type, ...terms }))];
  for (const [key, field] of Object.entries(properties)) yield* formsOf(field, `${path}.${key}`);
  if (items) yield* formsOf(items, `${path}[]`);
  if (propertyNames) yield* formsOf(propertyNames, `${path}.(key)`);
  if (additionalProperties) yield* formsOf(additionalProperties, `${path}.*`);
}

/** A name for each field of a schema, nested ones too. */
export function fieldNames(root: string, schema: z.ZodType): Names {
  const names: Names = {};
  for (const [path, form] of formsOf(z.toJSONSchema(schema, { io: 'input', unrepresentable: 'any' }), root))
    (names[path] ??= []).push(form);
  return names;
}
