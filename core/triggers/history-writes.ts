// The writes to a node's trigger history that start no run.
import { annotation } from '../base/kubernetes/annotations.js';
import type { KubeNode } from '../base/kubernetes/objects.js';
import { isoTime } from '../base/text.js';
import type { NodeChange } from '../gate/change.js';
import { ANNOTATIONS } from '../gate/keys.js';
import { triggerContextOf, type TriggerPolicy, triggersFor } from './events.js';
import { createdAt, historyChange, lastHandled, readTriggerHistory, withHandled } from './history.js';
import { hasExpectedTaint } from './kinds/missing-taint.js';

/** The `missingTaint` triggers whose taint a new node has. That must be recorded, since its owner will remove it. */
export function taintsToRecord(node: KubeNode, policy: TriggerPolicy, now: number): string[] {
  return triggersFor(node, policy).flatMap(({ name, when: { missingTaint } }) => {
    const context = missingTaint && triggerContextOf(node, policy, now);
    return context && !lastHandled(context.history, name) && hasExpectedTaint(missingTaint, context) ? [name] : [];
  });
}

/** Marks these triggers as handled, so that they do not warn once the taint is removed. */
export function decideRecordTaints(node: KubeNode, triggers: string[], now: number): NodeChange | undefined {
  const history = readTriggerHistory(node);
  const note = { since: isoTime(createdAt(node)), at: isoTime(now), what: 'it joined with its taint' };
  const unrecorded = triggers.filter((trigger) => !lastHandled(history, trigger));
  if (unrecorded.length === 0) return undefined;
  return historyChange(unrecorded.reduce((all, trigger) => withHandled(all, trigger, { trigger, ...note }), history));
}

/** Forgets a node's attempts, cool-downs and alerts, so that what is still wrong is an event again. */
export function decideResetHistory(node: KubeNode, policy: TriggerPolicy): NodeChange | undefined {
  if (annotation(node, ANNOTATIONS.triggers) === undefined) return undefined;
  const joins = triggersFor(node, policy).flatMap(({ name, when }) => (when.missingTaint ? name : []));
  const answers = readTriggerHistory(node).answers.filter(({ trigger }) => joins.includes(trigger));
  return historyChange({ answers, attempts: [], alerts: [] });
}
