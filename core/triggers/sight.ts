// The events that a node shows.
import { memberOf } from '../input/fields.js';
import type { KubeNode } from '../kubernetes/objects.js';
import { matchesSelector } from '../kubernetes/selector.js';
import { prefixOf, type Settings } from '../settings.js';
import type { Lane, Scene, Sighting } from './kind.js';
import { NODE_KINDS } from './kinds/index.js';
import { readLedger } from './ledger.js';
import { type Trigger, triggersOf } from './settings.js';

export type Policy = Pick<Settings, 'gate' | 'triggers' | 'profiles'>;

export type Event = Sighting & { trigger: Trigger; lane: Lane };

export function laneOf({ when }: Trigger): Lane | undefined {
  const [kind] = memberOf(when);
  return Object.hasOwn(NODE_KINDS, kind) ? NODE_KINDS[kind as keyof typeof NODE_KINDS].lane : undefined;
}

export const triggersFor = (node: KubeNode, policy: Policy): Trigger[] =>
  triggersOf(policy).filter(({ selector }) => !selector || matchesSelector(selector, node.metadata.labels));

export function sceneOf(node: KubeNode, policy: Policy, now: number): Scene {
  const profiles = Object.keys(policy.profiles ?? {});
  return { node, now, profiles, ledger: readLedger(node), prefix: prefixOf(policy) };
}

export function eventsOf(scene: Scene, policy: Policy): Event[] {
  return triggersFor(scene.node, policy).flatMap((trigger) => {
    const lane = laneOf(trigger);
    if (!lane) return [];
    const [kind, options] = memberOf(trigger.when);
    const { sight } = NODE_KINDS[kind as keyof typeof NODE_KINDS];
    return sight(options as never, scene, trigger).map((sighting) => ({ ...sighting, trigger, lane }));
  });
}

export const watchesFaults = (policy: Policy): boolean => triggersOf(policy).some((each) => laneOf(each) === 'fault');

/** However young, and whether answered or not. A node that has one does not pass its burn-in. */
export const faultsOf = (node: KubeNode, policy: Policy, now: number): Event[] =>
  eventsOf(sceneOf(node, policy, now), policy).filter(({ lane }) => lane === 'fault');
