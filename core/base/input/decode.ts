import { HauloutError } from '../errors.js';

function encodingOf([first, second]: Uint8Array): string {
  if ((first === 0xff && second === 0xfe) || (first !== 0 && second === 0)) return 'utf-16le';
  if ((first === 0xfe && second === 0xff) || (first === 0 && second !== 0)) return 'utf-16be';
  return 'utf-8';
}

function decode(bytes: Uint8Array): string | undefined {
  try {
    return new TextDecoder(encodingOf(bytes), { fatal: true }).decode(bytes);
  } catch {
    return undefined;
  }
}

/** Text as editors save it: UTF-8 or UTF-16, with or without a BOM, with any line ending. */
export function decodeText(bytes: Uint8Array, source: string): string {
  const text = decode(bytes);
  // A NUL is what UTF-32 leaves, and UTF-16 that PowerShell's >> has added to a UTF-8 file.
  if (text === undefined || text.includes('\0'))
    throw new HauloutError('InvalidInput', `${source} is neither UTF-8 nor UTF-16 text. Save it as UTF-8.`);
  // Files that were joined keep a BOM each.
  return text.replace(/\r\n?/g, '\n').replace(/^\ufeff+/gm, '');
}
