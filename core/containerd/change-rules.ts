// The rules that a requested change of containerd's configuration must pass.
import type { Failure } from '../base/errors.js';
import { ownValue } from '../base/object.js';
import { changedKeys, listKeys } from './difference.js';
import { handlerTable } from './handler.js';
import { configPathOf, layoutOf, runtimesOf } from './layout.js';
import type { SavedRuntime } from './saved.js';
import { filesSetting, type Snapshot } from './snapshot.js';
import { isBelow, type Key, settingsOf, type Table, tableAt, valueAt, valueText } from './toml.js';

/** The keys of `wanted` that `actual` lacks, or has with another value. */
export function unmetKeys(wanted: Table, actual: unknown): Key[] {
  return settingsOf(wanted)
    .filter(({ key, value }) => valueText(valueAt(actual, key)) !== valueText(value))
    .map(({ key }) => key);
}

/** Refuses a request that would redefine or remove a handler that another file defines. */
export function foreignHandlers(snapshot: Snapshot, base: Table, next: SavedRuntime, requested: string[]): Failure[] {
  return requested.flatMap((name) => {
    const existing = valueAt(runtimesOf(base), [name]);
    if (existing === undefined) return [];
    const handler = ownValue(next.handlers, name);
    // Tools that start from a dump copy Haulout's handlers into their own file.
    const ours = Object.hasOwn(snapshot.saved.handlers, name);
    if (handler && (ours || unmetKeys(handlerTable(handler, base), existing).length === 0)) return [];
    const message = `The handler "${name}" is defined in ${filesSetting(snapshot, name)}, which Haulout does not edit.`;
    return [{ type: 'ForeignHandler', message }];
  });
}

/**
 * Checks the configuration that containerd would load `after` the change. All that is saved must read back as it was
 * written, and nothing else may differ from `base`, the host's own settings.
 */
export function readBackProblems(snapshot: Snapshot, base: Table, after: Table, saved: SavedRuntime): Failure[] {
  const layout = layoutOf(after);
  const overridden = (what: string, key: string): Failure => ({
    type: 'Overridden',
    message:
      `containerd ${snapshot.release.join('.')} would not read back ${what} as written: ` +
      `it lacks that setting, or ${filesSetting(snapshot, key)} overrides it.`,
  });
  const findings = Object.entries(saved.handlers).flatMap(([name, handler]) => {
    const unmet = unmetKeys(handlerTable(handler, base), tableAt(runtimesOf(after), [name]));
    return unmet.length > 0 ? [overridden(`${listKeys(unmet)} of the handler "${name}"`, name)] : [];
  });
  const own = Object.keys(saved.handlers).map((name): Key => [...layout.runtimes, name]);
  if (saved.configPath !== undefined) {
    own.push(layout.configPath);
    if (configPathOf(after) !== saved.configPath) findings.push(overridden('config_path', 'config_path'));
  }
  const unexpected = changedKeys(base, after).filter((key) => !own.some((parent) => isBelow(key, parent)));
  if (unexpected.length === 0) return findings;
  const source = filesSetting(snapshot, ...unexpected.flatMap((key) => key.slice(-1)));
  const message = `${snapshot.dropIn.path} would also change ${listKeys(unexpected)}; see ${source}.`;
  return [...findings, { type: 'UnaskedChange', message }];
}
