import { legacyHookDecode } from '@exodus/bytes/encoding-lite.js';
import { HauloutError } from '../errors.js';

/** Turns a file's bytes into text with `\n` line endings. The file must be UTF-8, or UTF-16 with a BOM. */
export function decodeText(bytes: Uint8Array, source: string): string {
  const text = legacyHookDecode(bytes).replace(/\r\n?/g, '\n');
  // Invalid bytes decode to U+FFFD. UTF-32, and UTF-16 with no BOM, decode to text that is full of NULs.
  const unreadable = text.search(/[\0\ufffd]/);
  if (unreadable >= 0) {
    const line = text.slice(0, unreadable).split('\n').length;
    const problem = `is neither UTF-8 nor UTF-16 with a BOM: line ${line} has an unreadable character`;
    throw new HauloutError('InvalidInput', `${source} ${problem}. Save it as UTF-8.`);
  }
  // Files that were concatenated keep a BOM each.
  return text.replace(/^\ufeff+/gm, '');
}
