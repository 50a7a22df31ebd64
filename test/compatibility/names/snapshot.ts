// One name on each line, so that a change reads well in a diff.
import { readFileSync, writeFileSync } from 'node:fs';
import { packagePath } from '../../../activities/clients/files/package.js';
import type { Names } from './compare.js';

const FILE = packagePath('test/compatibility/names/public.tsv');

export function readSnapshot(): Names {
  const rows = readFileSync(FILE, 'utf8')
    .split('\n')
    .filter(Boolean)
    .map((line) => line.split('\t'));
  return Object.fromEntries(rows.map(([name, forms = '[{}]']) => [name, JSON.parse(forms)]));
}

export function writeSnapshot(names: Names): void {
  const line = (name: string): string => `${name}\t${JSON.stringify(names[name])}\n`.replace('\t[{}]', '');
  writeFileSync(FILE, Object.keys(names).toSorted().map(line).join(''));
}
