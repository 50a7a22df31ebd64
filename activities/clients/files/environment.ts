import { existsSync, statSync } from 'node:fs';
import { readText } from './read.js';

/** Adds the variables of `.env` in the working folder, where the environment doesn't set them. */
export async function loadEnvironment(): Promise<void> {
  // A folder of this name is usually a Python virtual environment.
  if (!existsSync('.env') || statSync('.env').isDirectory()) return;
  const { parseEnvFile } = await import('./env-file.js');
  for (const [name, value] of Object.entries(parseEnvFile(await readText('.env'), '.env'))) process.env[name] ??= value;
}

/** The trimmed value of the first of these environment variables that is set. A blank one counts as unset. */
export function variable(...names: string[]): string | undefined {
  return names.map((name) => process.env[name]?.trim()).find(Boolean);
}
