import { existsSync } from 'node:fs';
import { HauloutError } from '../../../core/base/errors.js';
import { validate } from '../../../core/base/input/validate.js';
import { type Settings, settingsSchema } from '../../../core/contract/settings.js';
import { variable } from './environment.js';
import { readDocument } from './read.js';

/** A file with one of these names is refused. Ignoring it would silently run with none of its settings. */
const LIKELY_MISNAMES = ['haulout.yml', 'Haulout.yaml', 'haulout.YAML', 'haulout.yaml.txt'];

/** Reads and validates the settings: the file that HAULOUT_CONFIG names, or else haulout.yaml if there is one. */
export async function loadSettings(named = variable('HAULOUT_CONFIG')): Promise<Settings> {
  const path = named ?? 'haulout.yaml';
  if (!named && !existsSync(path)) {
    const misnamed = LIKELY_MISNAMES.find((name) => existsSync(name));
    if (!misnamed) return {};
    throw new HauloutError('InvalidSettings', `${misnamed} would not be read. Call it ${path}, or set HAULOUT_CONFIG.`);
  }
  try {
    return validate(settingsSchema, await readDocument(path, settingsSchema), `The settings file ${path}`);
  } catch (error) {
    throw error instanceof HauloutError ? new HauloutError('InvalidSettings', error.message) : error;
  }
}
