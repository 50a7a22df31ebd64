// The drop-in is the one file that Haulout adds to containerd's configuration. The main file imports it.
import { fnv1a } from '../base/fingerprint.js';
import { configWithHandlers, withoutZeros } from './handler.js';
import { CRI, layoutFor, runtimesOf } from './layout.js';
import { replacesTables } from './release.js';
import { isEmpty, parseSaved, type SavedRuntime } from './saved.js';
import { mainVersion, othersFiles, type Snapshot } from './snapshot.js';
import { type Table, tableAt, valueAt, valueText, withValue, writeToml } from './toml.js';

export const DROP_IN_NAME = 'zz-haulout.toml';
/** The first line of every file that Haulout writes. It never overwrites a file that lacks it. */
export const MARKER = '# Managed by Haulout. Edits to this file will be lost.';
const SAVED_HEADER = '# saved: ';
const COPY_HEADER = '# copy: ';

export const hasMarker = (text: string | undefined): boolean => text?.split(/\r?\n/, 1)[0] === MARKER;

const header = (text: string | undefined, name: string): string | undefined =>
  text
    ?.split('\n')
    .find((line) => line.startsWith(name))
    ?.slice(name.length);

/** Reads the saved state from the drop-in's header, which repeats it so that a lost state folder loses no handler. */
export const savedIn = (text: string | undefined): SavedRuntime | undefined =>
  parseSaved(header(text, SAVED_HEADER) ?? '');

/** The CRI table that 1.x would use without the drop-in. It is taken as written, so that no default gets frozen. */
function displacedTable(snapshot: Snapshot): Table {
  const last = othersFiles(snapshot).findLast(({ table }) => valueAt(table, ['plugins', CRI]) !== undefined);
  return tableAt(last?.table, ['plugins', CRI]);
}

/** Hashes a copied table, to notice later that the original has changed. */
const hashOf = (table: Table): string => fnv1a(new TextEncoder().encode(valueText(table)));

/** Whether the drop-in copies a CRI table that has changed since, or that containerd no longer needs copied. */
export function hasStaleCopy(snapshot: Snapshot): boolean {
  const copied = snapshot.dropIn.state === 'ours' ? header(snapshot.dropIn.text, COPY_HEADER) : undefined;
  if (copied === undefined) return false;
  return !replacesTables(snapshot.release) || copied !== hashOf(displacedTable(snapshot));
}

/** Copies all of CRI's settings, for containerd 1.x, where the drop-in's CRI table replaces every earlier one. */
function fullCopy(snapshot: Snapshot, base: Table): Table {
  const { runtimes } = layoutFor(2);
  const copy = { plugins: { [CRI]: displacedTable(snapshot) } };
  // Naming any runtime drops the built-in runc, unless it is spelled out.
  const builtIn = Object.keys(runtimesOf(base)).map((name) => [name, withoutZeros(tableAt(runtimesOf(base), [name]))]);
  return withValue(copy, runtimes, { ...Object.fromEntries(builtIn), ...tableAt(copy, runtimes) });
}

/** The drop-in's text, or undefined where there should be no such file. */
export function renderDropIn(snapshot: Snapshot, base: Table, saved: SavedRuntime): string | undefined {
  const empty = isEmpty(saved);
  if (empty && snapshot.dropIn.importedBy !== 'name') return undefined;
  const version = mainVersion(snapshot);
  const copies = replacesTables(snapshot.release) && !empty;

  const start = { version: BigInt(version), ...(copies && fullCopy(snapshot, base)) };
  let table = configWithHandlers(start, saved.handlers, base);
  if (saved.configPath !== undefined) table = withValue(table, layoutFor(version).configPath, saved.configPath);

  const copyNote = [
    "# containerd 1.x reads all of CRI's settings from the last file that has any, so they are copied here.",
    '# After editing the original, run: haulout host runtime apply',
    COPY_HEADER + hashOf(displacedTable(snapshot)),
  ];
  return [MARKER, SAVED_HEADER + JSON.stringify(saved), ...(copies ? copyNote : []), writeToml(table)].join('\n');
}
