import * as z from 'zod';

/**
 * The ways in which a value may be abbreviated: null for no value, a kind's name for that kind with no options, text
 * for an object, another spelling of a keyword, and one item for a list.
 */
export type ShortForm = 'null' | 'kind' | 'text' | 'keyword' | 'item';

/** The schemas that accept a short form. The JSON Schemas are widened from this, or editors would flag such forms. */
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
