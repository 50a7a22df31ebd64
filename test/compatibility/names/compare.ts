/** What a name demands of those who use it, in the words of JSON Schema. */
export type Terms = Record<string, unknown>;

/** Each public name, with the forms that it accepts. A plain name has one form, with no terms. */
export type Names = Record<string, Terms[]>;

const within = (part, whole = []): boolean => part.every((item) => whole.includes(item));

/** Whether the term, as it is now, accepts all that it did before. */
function asWide(term: string, now, before): boolean {
  if (term === 'required') return within(now, before);
  if (before === undefined) return false;
  if (term === 'enum') return within(before, now);
  if (/^(min|exclusiveMin)/.test(term)) return now <= before;
  if (/^(max|exclusiveMax)/.test(term)) return now >= before;
  // Nothing can tell whether one pattern accepts all that another does.
  return JSON.stringify(now) === JSON.stringify(before);
}

const covers = (now: Terms, before: Terms): boolean =>
  Object.entries(now).every(([term, value]) => asWide(term, value, before[term]));

/** What would break those who rely on the earlier names. */
export function breaks(before: Names, now: Names): string[] {
  return Object.entries(before).flatMap(([name, forms]) => {
    if (!now[name]) return [`${name} was removed`];
    return forms
      .filter((form) => !now[name].some((present) => covers(present, form)))
      .map((form) => `${name} was narrowed from ${JSON.stringify(form)} to ${JSON.stringify(now[name])}`);
  });
}
