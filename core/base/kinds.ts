type Schemas<Kinds extends Record<string, { schema: unknown }>> = { [Name in keyof Kinds]: Kinds[Name]['schema'] };

/** Picks the schema of each kind out of a list of kinds, such as those of checks or of triggers. */
export function schemasOf<Kinds extends Record<string, { schema: unknown }>>(kinds: Kinds): Schemas<Kinds> {
  return Object.fromEntries(Object.entries(kinds).map(([name, { schema }]) => [name, schema])) as Schemas<Kinds>;
}
