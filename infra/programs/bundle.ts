export interface Progress {
  /** Gets a line for each slow step. Default: silence. */
  onProgress?: (text: string) => void;
}

/** A file of a release, and the file in which its makers publish its SHA-256. */
export interface Download {
  url: string;
  checksums: string;
  /** For a bare program, the name to give it. Otherwise the file is a .tar.gz. */
  saveAs?: string;
}

/** Programs that are found or installed together, in one folder. Each `bin` is that folder, below the package's root. */
export interface Bundle {
  /** Its name in messages and in the cache. */
  id: string;
  programs: readonly string[];
  /** Whether the copies in a folder will do. Default: any will. */
  usable?: (folder: string) => Promise<boolean>;
  conda?: { packages: string[]; bin: string };
  /** With no suite, the package comes from the machine's own. */
  debian?: { package: string; suite?: string; bin: string };
  release?: { downloads: Download[]; bin: string };
  /** What a person has to install where no source works. */
  install: string;
}

/** A place that bundles come from. */
export interface Source {
  name: string;
  /** Undefined where this source doesn't have the bundle. `into` fills an empty folder, or throws the reason. */
  offer(bundle: Bundle): { bin: string; into(folder: string, progress: Progress): Promise<void> } | undefined;
}
