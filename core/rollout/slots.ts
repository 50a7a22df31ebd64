import type { Limit } from '../budget/settings.js';
import type { SlotRequest, SlotResponse } from '../budget/state.js';
import type { FleetNode } from './fleet.js';
import type { SlotAvailability } from './schedule.js';

/** What a rollout knows of its slots. It is passed on at each continue-as-new. */
export interface SlotState extends Pick<SlotResponse, 'granted' | 'refused' | 'unattended'> {
  /** Nodes that the budget workflow found deleted, until the rollout has dealt with them. */
  gone?: string[];
  /** The version of the latest request. */
  version: number;
  /** By UID, the version in which each slot was first requested. An older response is about an earlier request. */
  asked: Record<string, number>;
}

/** A rollout's side of the exchange with the budget workflow: it builds the requests, and applies the responses. */
export class Slots {
  constructor(private readonly state: SlotState) {}

  get standing(): SlotAvailability {
    const { granted, refused, unattended } = this.state;
    const waiting = refused.flatMap(({ label, uids }) => (label ? uids.map((uid) => [uid, label] as const) : []));
    return { granted: new Set(granted), waitingForGroup: new Map(waiting), unattended: new Set(unattended) };
  }

  /** Applies a response from the budget workflow. */
  hear({ version, granted, gone, refused, unattended }: SlotResponse): void {
    const { state } = this;
    const isCurrent = (uid: string): boolean => (state.asked[uid] ?? Infinity) <= version;
    state.granted = [...new Set([...state.granted, ...granted.filter(isCurrent)])];
    state.refused = refused;
    if (refused.length > 0) state.unattended = unattended;
    state.gone = [...(state.gone ?? []), ...gone];
    this.forgetUnasked();
  }

  /** Builds the request for these nodes' slots. It gives back every other slot. */
  ask(members: FleetNode[], limits: Limit[] = []): Pick<SlotRequest, 'version' | 'wants'> {
    const { state } = this;
    const same = members.length === Object.keys(state.asked).length && members.every(({ uid }) => uid in state.asked);
    if (!same) state.version++;
    state.asked = Object.fromEntries(members.map(({ uid }) => [uid, state.asked[uid] ?? state.version]));
    this.forgetUnasked();
    const wants = members.map(({ node, uid }) => ({ node, uid, limits, granted: state.granted.includes(uid) }));
    return { version: state.version, wants };
  }

  private forgetUnasked(): void {
    const { state } = this;
    state.granted = state.granted.filter((uid) => uid in state.asked);
    state.refused = state.refused
      .map((refusal) => ({ ...refusal, uids: refusal.uids.filter((uid) => uid in state.asked) }))
      .filter(({ uids }) => uids.length > 0);
  }
}
