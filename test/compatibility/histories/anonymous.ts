// Keeps the machine that made a recording out of it.
import { homedir, hostname, tmpdir } from 'node:os';
import { join } from 'node:path';
import { packagePath } from '../../../activities/clients/files/package.js';

/** A copy of a history in JSON form, with each text passed through `change`. A payload's data is decoded for it. */
function mapTexts<T>(history: T, change: (text: string, key: string) => string | undefined): T {
  return JSON.parse(JSON.stringify(history), (key, value) => {
    if (typeof value !== 'string') return value;
    return key === 'data' ? btoa(change(atob(value), key) ?? '') : change(value, key);
  });
}

/** Temporal names clients, workers and sticky queues `pid@host`. Stack traces and some messages hold paths. */
export function anonymous<T>(history: T): T {
  const [root, home, temporary] = [packagePath(), homedir(), tmpdir()].map((folder) => join(folder, '/'));
  return mapTexts(history, (text, key) =>
    key === 'stackTrace'
      ? undefined
      : text
          .replace(new RegExp(`\\d+@${hostname()}`, 'g'), 'process')
          .replaceAll(root, '/package/')
          .replaceAll(temporary, '/scratch/')
          .replaceAll(home, '/user/'),
  );
}

const TRACE = /^\d+@|file:\/\/|node_modules|\n\s+at |(?<![\w/])\/(tmp|root|home|Users)\//;

/** The texts that still look like those of some machine. */
export function tracesIn(history: unknown): string[] {
  const traces = [];
  mapTexts(history, (text) => void (TRACE.test(text) && traces.push(text)));
  return traces;
}
