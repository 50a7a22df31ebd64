// Turns a step's details or a check's evidence into labelled lines. They have no fixed shape, so the values decide.

export interface Fact {
  /** The path to the value, such as `command.output`. */
  label: string;
  lines: string[];
  /** A `block` keeps its white space. A `difference` is a block whose lines go (-) or come (+). */
  form: 'line' | 'block' | 'difference';
}

const LONGEST_LINE = 120;
const OUTPUT = /(^|\.)(log|output)$/;

const isScalar = (value: unknown): value is string | number | boolean =>
  ['string', 'number', 'boolean'].includes(typeof value);

function textFact(label: string, text: string): Fact[] {
  if (text.trim() === '') return [];
  const lines = text.trimEnd().split(/\r?\n/);
  return [{ label, lines, form: lines.length > 1 || OUTPUT.test(label) ? 'block' : 'line' }];
}

function listFact(label: string, items: string[]): Fact[] {
  if (items.length === 0) return [];
  if (items.every((item) => /^[-+] /.test(item))) return [{ label, lines: items, form: 'difference' }];
  const joined = items.join(', ');
  const fitsOneLine = joined.length <= LONGEST_LINE && !items.some((item) => /\s/.test(item));
  return textFact(label, fitsOneLine ? joined : items.join('\n'));
}

/** Flattens a value into facts, and leaves out whatever is empty. */
export function factsOf(value: unknown, label = ''): Fact[] {
  if (isScalar(value)) return textFact(label, String(value));
  if (typeof value !== 'object' || value === null) return [];
  if (!Array.isArray(value)) {
    return Object.entries(value).flatMap(([key, child]) => factsOf(child, label ? `${label}.${key}` : key));
  }
  if (value.every(isScalar)) return listFact(label, value.map(String));
  return value.flatMap((child, index) => factsOf(child, `${label}[${index}]`));
}
