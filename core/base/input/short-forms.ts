import * as z from 'zod';

/**
 * `null` for no value, a kind's name for that kind with no options, text for an object, a keyword's other spellings,
 * one item for a list.
 */
export type ShortForm = 'null' | 'kind' | 'text' | 'keyword' | 'item';

/** A JSON Schema sees only the long form, and would flag the short one as wrong. */
export const SHORT_FORMS = z.registry<{ form: ShortForm }>();

/** A schema that also takes a short form, which `spellOut` turns into the long one. */
export function withShortForm<T extends z.ZodType>(
  form: ShortForm,
  spellOut: (value: unknown) => unknown,
  long: T,
): z.ZodType<z.output<T>, z.input<T>> {
  const schema = z.preprocess(spellOut, long);
  SHORT_FORMS.add(schema, { form });
  return schema as z.ZodType<z.output<T>, z.input<T>>;
}
