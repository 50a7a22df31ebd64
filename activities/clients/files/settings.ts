import { existsSync } from 'node:fs';
import { HauloutError } from '../../../core/base/errors.js';
import { validate } from '../../../core/base/input/validate.js';
import { type Settings, settingsSchema } from '../../../core/contract/settings.js';
import { variable } from './environment.js';
import { readDocument } from './read.js';

/** Passing over one of these would run with no policy, in silence. */
const NEAR_NAMES = ['haulout.yml', 'Haulout.yaml', 'haulout.YAML', 'haulout.yaml.txt'];

/** Reads HAULOUT_CONFIG, else haulout.yaml where there is one. */
export async function loadSettings(named = variable('HAULOUT_CONFIG')): Promise<Settings> {
  const path = named ?? 'haulout.yaml';
  if (!named && !existsSync(path)) {
    const near = NEAR_NAMES.find((name) => existsSync(name));
    if (!near) return {};
    throw new HauloutError('InvalidSettings', `${near} would not be read. Call it ${path}, or set HAULOUT_CONFIG.`);
  }
  try {
    return validate(settingsSchema, await readDocument(path, settingsSchema), `The settings file ${path}`);
  } catch (error) {
    throw error instanceof HauloutError ? new HauloutError('InvalidSettings', error.message) : error;
  }
}
