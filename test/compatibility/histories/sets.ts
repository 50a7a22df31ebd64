// A set is one file: JSON lines, packed with Brotli, since the histories of one run repeat each other.
import { readdirSync, readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { brotliCompressSync, brotliDecompressSync } from 'node:zlib';
import { packagePath } from '../../../activities/clients/files/package.js';

const FOLDER = packagePath('test/compatibility/histories/sets');
const ENDING = '.jsonl.br';

export interface Recording {
  /** The scenario, and for an open run what it was waiting for. */
  title: string;
  workflow: string;
  workflowId: string;
  /** RUNNING, COMPLETED, FAILED, CANCELLED, TERMINATED or CONTINUED_AS_NEW. */
  status: string;
  /** In Temporal's JSON form. */
  history: { events: object[] };
}

const pathOf = (set: string): string => join(FOLDER, set + ENDING);

export const setNames = (): string[] =>
  readdirSync(FOLDER)
    .filter((file) => file.endsWith(ENDING))
    .map((file) => file.slice(0, -ENDING.length));

export const readSet = (set: string): Recording[] =>
  String(brotliDecompressSync(readFileSync(pathOf(set))))
    .split('\n')
    .map((line) => JSON.parse(line));

/** Refuses to replace a set. */
export function addSet(set: string, recordings: Recording[]): void {
  const lines = recordings.map((recording) => JSON.stringify(recording)).join('\n');
  writeFileSync(pathOf(set), brotliCompressSync(lines), { flag: 'wx' });
}
