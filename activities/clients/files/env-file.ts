// dotenv passes over a line that it cannot read, and cuts a value short without a word. For a variable of Haulout's
// that would mean another Temporal or another cluster. Other programs' lines in the same file are left to dotenv.
import { homedir } from 'node:os';
import { parse } from 'dotenv';
import { HauloutError } from '../../../core/base/errors.js';

const OWN = /^\s*(?:export\s+|set\s+|\$env:)?((?:TEMPORAL|HAULOUT)_\w+|KUBECONFIG\b)\s*(.*)$/i;
const HOME = /^(["]?)(?:~|\$HOME|\$\{HOME\})(?=\/)/;
const ASSIGNED = /^(?:=|:\s)\s*/;

/** No message quotes the value, which may be a secret. */
function problemOf(name: string, value: string, below: () => string): string | undefined {
  const [quote] = /^["'`]/.exec(value) ?? [];
  if (/^[“”„‘’]/.test(value)) return 'has curly quotes; use plain ones';
  if (!quote && /^[^\s#]+#/.test(value)) return 'would be cut off at its #; put the value in single quotes';
  if (quote !== "'" && /\$\{\w+|^"?\$[A-Z_]{2,}\b|%[A-Z_]{3,}%/.test(value.replace(/\s#.*/, '')))
    return 'names another variable, which is not expanded; write the value out, or put it in single quotes';
  if (!quote) return undefined;
  // Only a certificate or a key has several lines.
  const isPem = name.endsWith('_DATA');
  if (quote === '"' && !isPem && /\\[nr]/.test(value))
    return 'would have \\n or \\r as a line break; use single quotes';
  const closed = new RegExp(`^${quote}[^${quote}]*${quote}[ \\t]*(#.*)?(\\n|$)`);
  return closed.test(isPem ? `${value}\n${below()}` : value)
    ? undefined
    : 'must end with the quote that it starts with';
}

/** The variables of a `.env` file. Haulout's own may have any letter case, and a path may start with `~/`. */
export function parseEnvFile(text: string, source: string): Record<string, string> {
  const lines = text.split('\n');
  const plain = lines.map((line, index) => {
    const [, written, rest = ''] = OWN.exec(line) ?? [];
    if (!written) return line;
    const name = written.toUpperCase();
    const value = rest
      .replace(ASSIGNED, '')
      .trimEnd()
      .replace(HOME, (_, quote: string) => quote + homedir());
    const below = (): string => lines.slice(index + 1, index + 1000).join('\n');
    const problem = ASSIGNED.test(rest) ? problemOf(name, value, below) : 'must be followed by = and its value';
    if (problem) throw new HauloutError('InvalidSettings', `${source}, line ${index + 1}: ${name} ${problem}.`);
    // dotenv would take a quoted text on the next line for the value of an empty one.
    return `${name}=${value || "''"}`;
  });
  // dotenv takes quadratic time over blank lines.
  return parse(plain.join('\n').replace(/\s{100,}/g, (blank) => (blank.includes('\n') ? '\n' : ' ')));
}
