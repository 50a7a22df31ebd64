import { createReadStream } from 'node:fs';
import type * as z from 'zod';
import { codeOf, HauloutError, messageOf } from '../../../core/base/errors.js';
import { decodeText } from '../../../core/base/input/decode.js';
import { MAX_FILE_BYTES } from '../../../core/base/input/limits.js';

const CAUSES: Record<string, string> = {
  ENOENT: 'there is no such file',
  EISDIR: 'it is a folder',
  EACCES: 'permission denied',
};

const nameOf = (path: string): string => (path === '-' ? 'Standard input' : path);

/** Reads a text file that a person wrote, up to the size limit. The path "-" is standard input. */
export async function readText(path: string): Promise<string> {
  const chunks: Buffer[] = [];
  let size = 0;
  try {
    for await (const chunk of (path === '-' ? process.stdin : createReadStream(path)) as AsyncIterable<Buffer>) {
      chunks.push(chunk);
      size += chunk.length;
      if (size > MAX_FILE_BYTES) throw new Error(`it is larger than ${MAX_FILE_BYTES / 1024} KiB`);
    }
  } catch (error) {
    const cause = CAUSES[codeOf(error) ?? ''] ?? messageOf(error);
    throw new HauloutError('InvalidInput', `${nameOf(path)} cannot be read: ${cause}.`, { cause: error });
  }
  return decodeText(Buffer.concat(chunks), nameOf(path));
}

/**
 * Reads a YAML or JSON file and normalizes its spelling for this schema, but does not validate it. An empty file gives
 * an empty object. The parser is loaded only here, so that commands with no file start faster.
 */
export async function readDocument(path: string, schema: z.ZodType): Promise<unknown> {
  const [{ parseDocument }, { normalize }] = await Promise.all([
    import('../../../core/base/input/document.js'),
    import('../../../core/base/input/normalize.js'),
  ]);
  return normalize(schema, parseDocument(await readText(path), nameOf(path)) ?? {});
}
