// Which nodes a rollout takes next. The keeper of the budget has the last word.
import { type Fleet, type FleetNode, inState } from './fleet.js';

/** What the keeper has said. Nodes are given by their UIDs. */
export interface SlotAvailability {
  granted: ReadonlySet<string>;
  /** Nodes that wait for a group which others have filled, with that group's label. */
  waitingForGroup: ReadonlyMap<string, string>;
  /** Nodes that are out of service and use the budget up. They need no slot, and working on them frees one. */
  unattended: ReadonlySet<string>;
}

/** The canaries alone, and then twice as many as have passed. */
export function concurrencyOf(fleet: Fleet): number {
  const { canary, maxUnavailable } = fleet;
  const passed = inState(fleet, 'done').length;
  if (canary === 0) return maxUnavailable;
  return Math.min(maxUnavailable, passed < canary ? canary - passed : 2 * passed);
}

/** The pending nodes to ask slots for. Those of them that are granted may start. */
export function nextNodes(
  fleet: Fleet,
  { granted, waitingForGroup: crowded, unattended }: SlotAvailability,
): FleetNode[] {
  const running = inState(fleet, 'running');
  const pending = inState(fleet, 'pending');
  const workersLeft = [...running, ...pending].some(({ controlPlane }) => !controlPlane);
  const room = fleet.groups.map(({ most }) => most);
  const left = { window: concurrencyOf(fleet), slow: fleet.maxWaiting, controlPlane: 1 };
  const take = ({ groups = [], slow, controlPlane }: FleetNode): void => {
    for (const index of groups) room[index] = (room[index] ?? 0) - 1;
    left.window--;
    if (slow) left.slow--;
    if (controlPlane) left.controlPlane--;
  };
  running.forEach(take);

  const urgency = ({ uid }: FleetNode): number => (granted.has(uid) ? 0 : unattended.has(uid) ? 1 : 2);
  const chosen: FleetNode[] = [];
  for (const member of pending.toSorted((a, b) => urgency(a) - urgency(b))) {
    if (left.window <= 0) break;
    const { uid, groups = [], slow, controlPlane } = member;
    if (controlPlane && (left.controlPlane <= 0 || (workersLeft && urgency(member) === 2))) continue;
    if ((slow && left.slow <= 0) || groups.some((index) => (room[index] ?? 0) <= 0)) continue;
    chosen.push(member);
    const label = crowded.get(uid);
    // It keeps its group's place in the queue, and leaves the window to other groups.
    if (label === undefined) take(member);
    else for (const index of groups) if (fleet.groups[index]?.label === label) room[index] = 0;
  }
  return chosen;
}

/** Whether a failure, which is counted in `failures`, pauses the rollout. */
export function pauseAfterFailure(fleet: Fleet, failures: number, maxFailures = 0): string | undefined {
  if (inState(fleet, 'done').length < fleet.canary) return 'the canary failed';
  return failures > maxFailures ? `nodes that failed: ${failures}, where ${maxFailures} may` : undefined;
}

/** The order in which nodes would start if all took equally long, passed, and had the budget to themselves. */
export function wavesOf(fleet: Fleet): string[][] {
  const trial = { ...fleet, maxUnavailable: fleet.width, members: fleet.members.map((member) => ({ ...member })) };
  const standing: SlotAvailability = { granted: new Set(), waitingForGroup: new Map(), unattended: new Set() };
  const waves: string[][] = [];
  for (let wave = nextNodes(trial, standing); wave.length > 0; wave = nextNodes(trial, standing)) {
    for (const member of wave) member.state = 'done';
    waves.push(wave.map(({ node }) => node));
  }
  return waves;
}

/** From the nodes that have passed. It knows nothing of brakes to come, or of others who use the budget. */
export function remainingMs(fleet: Fleet, now: number): number | undefined {
  const done = inState(fleet, 'done');
  if (done.length === 0) return undefined;
  const each = done.reduce((sum, { from = 0, to = 0 }) => sum + to - from, 0) / done.length;
  const rests = inState(fleet, 'running').map(({ from = now }) => Math.max(from + each - now, 0));
  const pending = inState(fleet, 'pending');
  const alone = pending.filter(({ controlPlane }) => controlPlane).length;
  const shared = rests.reduce((sum, rest) => sum + rest, 0) + (pending.length - alone) * each;
  const longest = Math.max(0, ...rests, pending.length > alone ? each : 0);
  return Math.round(Math.max(shared / fleet.width, longest) + alone * each);
}
