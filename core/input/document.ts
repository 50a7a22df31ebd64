import { Lexer, LineCounter, parseAllDocuments, Parser } from 'yaml';
import { HauloutError, messageOf } from '../errors.js';
import { MAX_DEPTH, tooDeep } from './limits.js';

/** Watches the parser's stack, since building a document that is nested too deep would overflow the real one. */
function nestedTooDeep(text: string): boolean {
  const parser = new Parser();
  for (const token of new Lexer().lex(text)) {
    Array.from(parser.next(token));
    // The document and a scalar are on the stack too.
    if (parser.stack.length > MAX_DEPTH + 2) return true;
  }
  return false;
}

/** What the parser's own words don't make clear, in text that was copied from a page or a chat. */
function pasteHint(text: string): string {
  if (/^```/m.test(text)) return ' Remove the lines with ``` around it.';
  return text.includes('\u00a0') ? ' It has non-breaking spaces; replace them with plain ones.' : '';
}

/** Parses one YAML or JSON document. An empty one gives undefined. */
export function parseDocument(text: string, source: string): unknown {
  const invalid = (problem: string): HauloutError => new HauloutError('InvalidInput', `${source} ${problem}`);
  const nested = `is nested more than ${MAX_DEPTH} levels deep.`;
  if (nestedTooDeep(text)) throw invalid(nested);

  const lineCounter = new LineCounter();
  const documents = parseAllDocuments(text, { lineCounter, merge: true, prettyErrors: false, logLevel: 'silent' });
  const values = documents.flatMap((document): unknown[] => {
    const problem = document.errors[0] ?? document.warnings[0];
    if (problem) {
      const { line, col } = lineCounter.linePos(problem.pos[0]);
      throw invalid(`is not valid YAML or JSON: line ${line}, column ${col}: ${problem.message}.${pasteHint(text)}`);
    }
    try {
      const value: unknown = document.toJS({ maxAliasCount: 100 });
      return value === null ? [] : [value];
    } catch (error) {
      throw invalid(`has aliases that cannot be expanded: ${messageOf(error)}.`);
    }
  });
  if (values.length > 1) throw invalid(`holds ${values.length} YAML documents; it must hold one.`);
  if (tooDeep(values[0])) throw invalid(nested);
  return values[0];
}
