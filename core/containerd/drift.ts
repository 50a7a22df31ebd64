import type { Failure } from '../base/errors.js';
import { unmetKeys } from './change-rules.js';
import { hasStaleCopy, renderDropIn } from './drop-in.js';
import { handlerTable } from './handler.js';
import { runtimesOf } from './layout.js';
import type { Runtime } from './runtime-schema.js';
import { isEmpty, mergeHandlers } from './saved.js';
import type { Snapshot } from './snapshot.js';
import { parseToml, valueAt, valueText } from './toml.js';

const drift = (message: string): Failure => ({ type: 'Drift', message });

/** Whether someone has edited the drop-in. Without `base`, or with a stale copy, only its handlers can be compared. */
function wasEdited(snapshot: Snapshot): boolean {
  const { base, saved, dropIn } = snapshot;
  if (base && !hasStaleCopy(snapshot)) return renderDropIn(snapshot, base, saved) !== dropIn.text;
  const parsed = parseToml(dropIn.text ?? '');
  const written = runtimesOf('table' in parsed ? parsed.table : {});
  return Object.entries(saved.handlers).some(
    ([name, handler]) => unmetKeys(handlerTable(handler, {}), valueAt(written, [name])).length > 0,
  );
}

/** Finds how the drop-in differs from what is saved on the host, and how that differs from the wanted handlers. */
export function driftOf(snapshot: Snapshot, wanted: Runtime['handlers']): Failure[] {
  const { dropIn, saved } = snapshot;
  const findings: Failure[] = [];
  if (dropIn.state === 'absent' && !isEmpty(saved)) findings.push(drift(`${dropIn.path} has been removed.`));
  if (dropIn.state === 'ours' && wasEdited(snapshot))
    findings.push(drift(`${dropIn.path} is not as Haulout would write it.`));
  if (hasStaleCopy(snapshot)) {
    const message = `${dropIn.path} holds an old copy of CRI's settings, which hides edits to the original until the next apply.`;
    findings.push({ type: 'StaleCopy', message });
  }
  const next = mergeHandlers(saved, wanted);
  for (const name of Object.keys(wanted)) {
    const savedHandler = valueAt(saved.handlers, [name]);
    const wantedHandler = valueAt(next.handlers, [name]);
    if (valueText(savedHandler) === valueText(wantedHandler)) continue;
    let state = 'differs on the host';
    if (savedHandler === undefined) state = 'is not on the host';
    else if (wantedHandler === undefined) state = 'is still on the host';
    findings.push(drift(`The handler "${name}" ${state}.`));
  }
  return findings;
}
