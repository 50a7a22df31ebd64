// The JSON Schemas that editors complete from.
import * as z from 'zod';
import { SHORT_FORMS, type ShortForm } from '../../core/base/input/short-forms.js';
import { registryFilesSchema } from '../../core/containerd/registry-schema.js';
import { INPUTS, registrySchema, runtimeSchema, settingsSchema } from '../../core/contract/schemas.js';

type JsonSchema = z.core.JSONSchema.JSONSchema;

/** Fields that the command line may give, so that a file need not have them. */
const FROM_FLAGS = ['node', 'reason'];

const withTypes = (json: JsonSchema, more: string): JsonSchema =>
  json.type ? { ...json, type: [...new Set([json.type, more].flat())] as never } : json;

/** `- signal` and `- signal:` stand for `- signal: {}`, for each kind that needs no options. */
function spellOutChoice(json: JsonSchema): JsonSchema {
  const kinds = Object.entries(json.properties as Record<string, JsonSchema>);
  const bare = kinds.filter(([, { required = [] }]) => required.length === 0).map(([kind]) => kind);
  const members = kinds.map(
    ([kind, options]) => [kind, bare.includes(kind) ? withTypes(options, 'null') : options] as const,
  );
  return {
    ...withTypes(json, 'string'),
    properties: Object.fromEntries(members),
    minProperties: 1,
    maxProperties: 1,
    pattern: `^(${bare.join('|')})$`,
  };
}

/** Widens a JSON Schema to accept each kind of short form. */
const SPELL_OUT: Record<ShortForm, (json: JsonSchema) => JsonSchema> = {
  null: (json) => withTypes(json, 'null'),
  kind: spellOutChoice,
  text: (json) => withTypes(json, 'string'),
  keyword: (json) => ({ ...withTypes(json, 'boolean'), enum: undefined, examples: json.enum }),
  item: ({ anyOf = [] }) => ({
    anyOf: anyOf.flatMap((each) => (each.items ? [each, each.items as JsonSchema] : [each])),
  }),
};

/** Converts a zod schema to a JSON Schema that also accepts its short forms. */
export function jsonSchemaOf(schema: z.ZodType): JsonSchema {
  return z.toJSONSchema(schema, {
    io: 'input',
    unrepresentable: 'any',
    target: 'draft-7',
    override({ zodSchema, jsonSchema }) {
      const form = SHORT_FORMS.get(zodSchema)?.form;
      if (form) Object.assign(jsonSchema, SPELL_OUT[form](jsonSchema));
    },
  });
}

/** Every JSON Schema that the package ships, by the name of its file. */
export function jsonSchemas(): Record<string, JsonSchema> {
  const files = { runtime: runtimeSchema, registry: registrySchema, 'host-registry': registryFilesSchema };
  const all = { settings: settingsSchema, ...files, ...INPUTS };
  return Object.fromEntries(
    Object.entries(all).map(([name, schema]) => {
      const json = jsonSchemaOf(schema);
      return [
        name,
        { title: `Haulout: ${name}`, ...json, required: json.required?.filter((key) => !FROM_FLAGS.includes(key)) },
      ];
    }),
  );
}
