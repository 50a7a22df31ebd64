import { configWithHandlers, withoutZeros } from './handler.js';
import { CRI, layoutFor, runtimesOf } from './layout.js';
import { replacesTables } from './release.js';
import { isEmpty, parseSaved, type SavedRuntime } from './saved.js';
import { mainVersion, othersFiles, type Snapshot } from './snapshot.js';
import { type Table, tableAt, valueAt, valueText, withValue, writeToml } from './toml.js';

export const DROP_IN_NAME = 'zz-haulout.toml';
export const MARKER = '# Managed by Haulout. Edits to this file will be lost.';
const SAVED = '# saved: ';
const COPY = '# copy: ';

export const hasMarker = (text: string | undefined): boolean => text?.split(/\r?\n/, 1)[0] === MARKER;

const header = (text: string | undefined, name: string): string | undefined =>
  text
    ?.split('\n')
    .find((line) => line.startsWith(name))
    ?.slice(name.length);

/** The drop-in repeats what is saved, so that a lost state folder loses no handler. */
export const savedIn = (text: string | undefined): SavedRuntime | undefined => parseSaved(header(text, SAVED) ?? '');

/** The CRI table that 1.x would use without the drop-in. As written, so that no default gets frozen. */
function displacedTable(snapshot: Snapshot): Table {
  const last = othersFiles(snapshot).findLast(({ table }) => valueAt(table, ['plugins', CRI]) !== undefined);
  return tableAt(last?.table, ['plugins', CRI]);
}

/** FNV-1a: enough to notice a change, and too short to give away a password. */
function fingerprint(table: Table): string {
  const bytes = new TextEncoder().encode(valueText(table));
  return (bytes.reduce((hash, byte) => Math.imul(hash ^ byte, 0x01000193), 0x811c9dc5) >>> 0).toString(16);
}

/** Whether the drop-in copies a CRI table that has changed since, or that containerd no longer needs copied. */
export function hasStaleCopy(snapshot: Snapshot): boolean {
  const copied = snapshot.dropIn.state === 'ours' ? header(snapshot.dropIn.text, COPY) : undefined;
  if (copied === undefined) return false;
  return !replacesTables(snapshot.release) || copied !== fingerprint(displacedTable(snapshot));
}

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
    COPY + fingerprint(displacedTable(snapshot)),
  ];
  return [MARKER, SAVED + JSON.stringify(saved), ...(copies ? copyNote : []), writeToml(table)].join('\n');
}
