// The events that a node shows.
import { kindAndOptions } from '../base/input/fields.js';
import type { KubeNode } from '../base/kubernetes/objects.js';
import { matchesSelector } from '../base/kubernetes/selector.js';
import { type GateSettings, prefixOf } from '../gate/settings.js';
import { readTriggerHistory } from './history.js';
import type { EventCategory, ObservedEvent, TriggerContext } from './kind.js';
import { NODE_KINDS } from './kinds/index.js';
import { type Trigger, type TriggerSettings, triggersOf } from './settings.js';

/** The parts of the settings that triggers go by. */
export interface TriggerPolicy {
  gate?: GateSettings;
  triggers?: TriggerSettings;
  profiles?: object;
}

export type TriggerEvent = ObservedEvent & { trigger: Trigger; category: EventCategory };

export function categoryOf({ when }: Trigger): EventCategory | undefined {
  const [kind] = kindAndOptions(when);
  return Object.hasOwn(NODE_KINDS, kind) ? NODE_KINDS[kind as keyof typeof NODE_KINDS].category : undefined;
}

export const triggersFor = (node: KubeNode, policy: TriggerPolicy): Trigger[] =>
  triggersOf(policy).filter(({ selector }) => !selector || matchesSelector(selector, node.metadata.labels));

export function triggerContextOf(node: KubeNode, policy: TriggerPolicy, now: number): TriggerContext {
  const profiles = Object.keys(policy.profiles ?? {});
  return { node, now, profiles, history: readTriggerHistory(node), prefix: prefixOf(policy) };
}

export function eventsOf(scene: TriggerContext, policy: TriggerPolicy): TriggerEvent[] {
  return triggersFor(scene.node, policy).flatMap((trigger) => {
    const lane = categoryOf(trigger);
    if (!lane) return [];
    const [kind, options] = kindAndOptions(trigger.when);
    const { findEvents: sight } = NODE_KINDS[kind as keyof typeof NODE_KINDS];
    return sight(options as never, scene, trigger).map((sighting) => ({ ...sighting, trigger, category: lane }));
  });
}

export const watchesFaults = (policy: TriggerPolicy): boolean =>
  triggersOf(policy).some((each) => categoryOf(each) === 'fault');

/** However young, and whether answered or not. A node that has one does not pass its burn-in. */
export const faultsOf = (node: KubeNode, policy: TriggerPolicy, now: number): TriggerEvent[] =>
  eventsOf(triggerContextOf(node, policy, now), policy).filter(({ category: lane }) => lane === 'fault');
