import { existsSync } from 'node:fs';
import { HauloutError } from '../../core/errors.js';
import { validate } from '../../core/input/validate.js';
import { type Settings, settingsSchema } from '../../core/settings.js';
import { variable } from './environment.js';
import { readDocument } from './read.js';

/** Reads HAULOUT_CONFIG, else haulout.yaml where there is one. */
export async function loadSettings(named = variable('HAULOUT_CONFIG')): Promise<Settings> {
  const path = named ?? 'haulout.yaml';
  if (!named && !existsSync(path)) return {};
  try {
    return validate(settingsSchema, (await readDocument(path)) ?? {}, `The settings file ${path}`);
  } catch (error) {
    throw error instanceof HauloutError ? new HauloutError('InvalidSettings', error.message) : error;
  }
}
