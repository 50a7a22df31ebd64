import { isScalar, Lexer, LineCounter, parseAllDocuments, Parser } from 'yaml';
import { HauloutError, messageOf } from '../errors.js';
import { MAX_DEPTH, tooDeep } from './limits.js';
import { Unfit, weigh } from './weigh.js';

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
  if (/^\s*\/[/*]/m.test(text)) return ' A comment starts with #.';
  return text.includes('\u00a0') ? ' It has non-breaking spaces; replace them with plain ones.' : '';
}

/** Parses one YAML or JSON document. An empty one gives undefined. */
export function parseDocument(text: string, source: string): unknown {
  const invalid = (problem: string): HauloutError => new HauloutError('InvalidInput', `${source} ${problem}`);
  const nested = `is nested more than ${MAX_DEPTH} levels deep.`;
  if (nestedTooDeep(text)) throw invalid(nested);

  const lineCounter = new LineCounter();
  const at = (offset: number, problem: string): HauloutError => {
    const { line, col } = lineCounter.linePos(offset);
    return invalid(`is not valid YAML or JSON: line ${line}, column ${col}: ${problem}${pasteHint(text)}`);
  };
  const options = { lineCounter, merge: true, uniqueKeys: false, prettyErrors: false, logLevel: 'silent' } as const;
  const documents = parseAllDocuments(text, options).filter((document) => {
    const problem = document.errors[0] ?? document.warnings[0];
    if (problem) throw at(problem.pos[0], `${problem.message}.`);
    return document.contents !== null && !(isScalar(document.contents) && document.contents.value === null);
  });
  if (documents.length > 1) throw invalid(`holds ${documents.length} YAML documents; it must hold one.`);

  let value: unknown;
  try {
    weigh(documents[0]?.contents);
    value = documents[0]?.toJS({ maxAliasCount: -1 });
  } catch (error) {
    if (error instanceof Unfit) throw at(error.offset, error.message);
    throw invalid(`has aliases that cannot be expanded: ${messageOf(error)}.`);
  }
  if (tooDeep(value)) throw invalid(nested);
  return value;
}
