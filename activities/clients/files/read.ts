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

/** Reads a file that a person wrote. `-` is standard input. */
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

/** Reads a YAML or JSON file that is meant for this schema, and leaves it to be validated. An empty one gives `{}`. */
export async function readDocument(path: string, schema: z.ZodType): Promise<unknown> {
  const [{ parseDocument }, { mend }] = await Promise.all([
    import('../../../core/base/input/document.js'),
    import('../../../core/base/input/mend.js'),
  ]);
  return mend(schema, parseDocument(await readText(path), nameOf(path)) ?? {});
}
