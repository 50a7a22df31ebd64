import { readFileSync } from 'node:fs';
import { codeOf, HauloutError } from '../../../core/base/errors.js';

/** Reads a secret from a file, such as a mounted Secret, without the final newline that editors add. */
export function readSecretFile(path: string): string {
  try {
    return readFileSync(path, 'utf8').replace(/\r?\n$/, '');
  } catch (error) {
    throw new HauloutError('BadSecret', `${path} cannot be read (${codeOf(error) ?? 'unknown error'}).`);
  }
}
