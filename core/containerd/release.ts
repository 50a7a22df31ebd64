// containerd's version, and the behaviour that depends on it.

export type Release = readonly [major: number, minor: number, patch: number];

/** Reads the output of `containerd --version`. */
export function parseRelease(output: string): Release | undefined {
  const match = /\sv?(\d+)\.(\d+)\.(\d+)/.exec(output);
  return match ? [Number(match[1]), Number(match[2]), Number(match[3])] : undefined;
}

export function atLeast(release: Release, ...least: Release): boolean {
  const differences = release.map((part, index) => part - (least[index] ?? 0));
  return (differences.find((difference) => difference !== 0) ?? 0) >= 0;
}

/** Whether the last file that touches a plugin replaces its whole table, as on 1.x. 2.x merges key by key. */
export const replacesTables = ([major]: Release): boolean => major < 2;

/** Whether a relative glob is resolved beside the importing file. Older releases use the daemon's working directory. */
export const globsBesideFile = (release: Release): boolean =>
  release[0] === 1 && release[1] === 6 ? atLeast(release, 1, 6, 29) : atLeast(release, 1, 7, 16);

/** Whether config_path may list several folders. From 2.1 on, the transfer service takes it as one. */
export const splitsConfigPath = (release: Release): boolean => !atLeast(release, 2, 1, 0);

/** Whether each file is migrated by its own version before the merge, as from 2.3 on. */
export const migratesEachFile = (release: Release): boolean => atLeast(release, 2, 3, 0);
