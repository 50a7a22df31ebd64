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

/** A place that a bundle can be installed from. */
export interface Source {
  name: string;
  /** The folder with the programs, below the one that `into` fills. */
  bin: string;
  /** The files of a release. */
  downloads?: Download[];
  /** Fills an empty folder, or throws the reason. */
  into(folder: string, progress: Progress): Promise<void>;
}

/** Programs that are found or installed together, in one folder. */
export interface Bundle {
  /** Its name in messages and in the cache. */
  id: string;
  programs: readonly string[];
  /** Whether the copies in a folder will do. Default: any will. */
  usable?: (folder: string) => Promise<boolean>;
  /** In the order in which they are tried. */
  sources: Source[];
  /** What a person has to install where no source works. */
  install: string;
}
