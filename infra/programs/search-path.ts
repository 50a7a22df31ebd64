import { accessSync, constants, statSync } from 'node:fs';
import { delimiter, isAbsolute, join } from 'node:path';

export function programPath(folder: string, name: string): string {
  return join(folder, process.platform === 'win32' ? `${name}.exe` : name);
}

export function hasPrograms(folder: string, names: readonly string[]): boolean {
  return names.every((name) => {
    try {
      accessSync(programPath(folder, name), constants.X_OK);
      return statSync(programPath(folder, name)).isFile();
    } catch {
      return false;
    }
  });
}

/** The folders on PATH that hold all of these programs. A relative one would change with the working directory. */
export function foldersOnPath(names: readonly string[]): string[] {
  return (process.env.PATH ?? '').split(delimiter).filter((folder) => isAbsolute(folder) && hasPrograms(folder, names));
}

export function findOnPath(name: string): string | undefined {
  const [folder] = foldersOnPath([name]);
  return folder && programPath(folder, name);
}
