import type { Finding } from '../base/errors.js';
import { unmetKeys } from './change-rules.js';
import { hasStaleCopy, renderDropIn } from './drop-in.js';
import { handlerTable } from './handler.js';
import { runtimesOf } from './layout.js';
import type { Runtime } from './runtime-schema.js';
import { isEmpty, mergeHandlers } from './saved.js';
import type { Snapshot } from './snapshot.js';
import { parseToml, valueAt, valueText } from './toml.js';

const drift = (message: string): Finding => ({ type: 'Drift', message });

/** Without the rest of the configuration, or with a stale copy of it, only the handlers can be compared. */
function wasEdited(snapshot: Snapshot): boolean {
  const { base, saved, dropIn } = snapshot;
  if (base && !hasStaleCopy(snapshot)) return renderDropIn(snapshot, base, saved) !== dropIn.text;
  const parsed = parseToml(dropIn.text ?? '');
  const written = runtimesOf('table' in parsed ? parsed.table : {});
  return Object.entries(saved.handlers).some(
    ([name, handler]) => unmetKeys(handlerTable(handler, {}), valueAt(written, [name])).length > 0,
  );
}

/** How the drop-in differs from what is saved, and that from what is wanted. */
export function driftOf(snapshot: Snapshot, wanted: Runtime['handlers']): Finding[] {
  const { dropIn, saved } = snapshot;
  const findings: Finding[] = [];
  if (dropIn.state === 'absent' && !isEmpty(saved)) findings.push(drift(`${dropIn.path} has been removed.`));
  if (dropIn.state === 'ours' && wasEdited(snapshot))
    findings.push(drift(`${dropIn.path} is not as Haulout would write it.`));
  if (hasStaleCopy(snapshot)) {
    const message = `${dropIn.path} holds an old copy of CRI's settings, which hides edits to the original until the next apply.`;
    findings.push({ type: 'StaleCopy', message });
  }
  const next = mergeHandlers(saved, wanted);
  for (const name of Object.keys(wanted)) {
    const has = valueAt(saved.handlers, [name]);
    const wants = valueAt(next.handlers, [name]);
    if (valueText(has) === valueText(wants)) continue;
    const state =
      has === undefined ? 'is not on the host' : wants === undefined ? 'is still on the host' : 'differs on the host';
    findings.push(drift(`The handler "${name}" ${state}.`));
  }
  return findings;
}
