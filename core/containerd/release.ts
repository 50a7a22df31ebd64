export type Release = readonly [major: number, minor: number, patch: number];

/** Reads the output of `containerd --version`. */
export function parseRelease(output: string): Release | undefined {
  const match = /\sv?(\d+)\.(\d+)\.(\d+)/.exec(output);
  return match ? [Number(match[1]), Number(match[2]), Number(match[3])] : undefined;
}

export function atLeast(release: Release, ...least: Release): boolean {
  return (release.map((part, index) => part - (least[index] ?? 0)).find((step) => step !== 0) ?? 0) >= 0;
}

/** On 1.x the last file that touches a plugin replaces its whole table. 2.x merges key by key. */
export const replacesTables = ([major]: Release): boolean => major < 2;

/** Older releases resolve a relative glob against the daemon's working directory. */
export const globsBesideFile = (release: Release): boolean =>
  release[0] === 1 && release[1] === 6 ? atLeast(release, 1, 6, 29) : atLeast(release, 1, 7, 16);

/** From 2.1 on, pulls go through the transfer service, which takes config_path as one folder. */
export const splitsConfigPath = (release: Release): boolean => !atLeast(release, 2, 1, 0);

/** From 2.3 on, each file is migrated by its own version before the merge. */
export const migratesEachFile = (release: Release): boolean => atLeast(release, 2, 3, 0);
