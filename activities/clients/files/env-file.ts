// Parses a .env file with dotenv. dotenv silently skips a line that it cannot read, and cuts some values short. For one
// of Haulout's variables that could mean the wrong Temporal or cluster, so those lines are checked first.
import { homedir } from 'node:os';
import { parse } from 'dotenv';
import { HauloutError } from '../../../core/base/errors.js';

/** A line that sets one of Haulout's variables, in the syntax of any shell. It captures the name and the rest. */
const OWN_LINE = /^\s*(?:export\s+|set\s+|\$env:)?((?:TEMPORAL|HAULOUT)_\w+|KUBECONFIG\b)\s*(.*)$/i;
const HOME_PREFIX = /^(["]?)(?:~|\$HOME|\$\{HOME\})(?=\/)/;
const ASSIGNMENT = /^(?:=|:\s)\s*/;

/** Says why dotenv would misread a value, if it would. No message quotes the value, which may be a secret. */
function valueProblem(name: string, value: string, followingLines: () => string): string | undefined {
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
  return closed.test(isPem ? `${value}\n${followingLines()}` : value)
    ? undefined
    : 'must end with the quote that it starts with';
}

/** The variables of a `.env` file. Haulout's own may have any letter case, and a path may start with `~/`. */
export function parseEnvFile(text: string, source: string): Record<string, string> {
  const lines = text.split('\n');
  const rewritten = lines.map((line, index) => {
    const [, written, rest = ''] = OWN_LINE.exec(line) ?? [];
    if (!written) return line;
    const name = written.toUpperCase();
    const value = rest
      .replace(ASSIGNMENT, '')
      .trimEnd()
      .replace(HOME_PREFIX, (_, quote: string) => quote + homedir());
    const followingLines = (): string => lines.slice(index + 1, index + 1000).join('\n');
    const problem = ASSIGNMENT.test(rest)
      ? valueProblem(name, value, followingLines)
      : 'must be followed by = and its value';
    if (problem) throw new HauloutError('InvalidSettings', `${source}, line ${index + 1}: ${name} ${problem}.`);
    // dotenv would take a quoted text on the next line for the value of an empty one.
    return `${name}=${value || "''"}`;
  });
  // Long runs of blank lines are collapsed, since dotenv takes quadratic time over them.
  return parse(rewritten.join('\n').replace(/\s{100,}/g, (blank) => (blank.includes('\n') ? '\n' : ' ')));
}
