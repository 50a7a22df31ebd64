// The rules of the `ready` check.
import type { Blocker } from '../base/blockers.js';
import { isReady, type KubeNode, type KubePod, nameOf } from '../base/kubernetes/objects.js';
import { milliValue } from '../base/kubernetes/quantity.js';
import { gatedBlocker, isKeptOff, type NodeDaemonSet } from './daemon-sets.js';
import type { ReadyCheck } from './ready.js';
import type { CheckResult } from './result.js';

/** The node and its DaemonSets at one moment. */
export interface ReadySnapshot {
  node: KubeNode;
  prefix: string;
  daemons: NodeDaemonSet[];
}

/** How long a change may take to show on the Node. The kubelet reports every 10 s. */
export const REPORT_LAG_MS = 15_000;

const VERSIONS = { kernel: 'kernelVersion', kubelet: 'kubeletVersion', containerd: 'containerRuntimeVersion' } as const;
const isBadCondition = (type: string): boolean => type.endsWith('Pressure') || type === 'NetworkUnavailable';

function waitingBlocker(type: string, object: string, message: string): Blocker {
  return { type, object, message, fix: 'Cure the cause, and the run goes on; or cancel it.', needsDecision: false };
}

/** Whether a version starts with the wanted parts: `6.12.9` matches `6.12.9-200.fc41`, and not `6.12.90`. */
export function versionMatches(wanted: string, reported: string): boolean {
  const bare = (version: string): string => version.replace(/^(.*:\/\/)?v?/, '');
  return bare(reported).startsWith(bare(wanted)) && !/^[a-z0-9]/i.test(bare(reported).slice(bare(wanted).length));
}

function wrongVersions(node: KubeNode, check: ReadyCheck): { part: string; message: string }[] {
  return Object.entries(VERSIONS).flatMap(([part, field]) => {
    const wanted = check[part as keyof typeof VERSIONS];
    const reported = node.status?.nodeInfo?.[field] ?? '';
    const message = `its ${part} version is ${reported || 'unknown'}, not ${wanted ?? ''}`;
    return wanted === undefined || versionMatches(wanted, reported) ? [] : [{ part, message }];
  });
}

/** Whether the node reports every version that the check names. */
export const hasVersions = (node: KubeNode, check: ReadyCheck): boolean => wrongVersions(node, check).length === 0;

/** The blockers for a node that is not Ready, is under pressure or has no network. */
export function conditionBlockers(node: KubeNode): Blocker[] {
  const { name } = node.metadata;
  const conditions = node.status?.conditions ?? [];
  if (!isReady(node)) {
    const why = conditions.find(({ type }) => type === 'Ready')?.message ?? 'its kubelet has not reported';
    return [waitingBlocker('NodeNotReady', name, `it is not Ready: ${why}`)];
  }
  const bad = conditions.filter(({ type, status }) => isBadCondition(type) && status === 'True');
  return bad.length > 0
    ? [waitingBlocker('NodePressure', name, `it has ${bad.map(({ type }) => type).join(', ')}`)]
    : [];
}

/** The blocker for a boot ID that the kubelet has not confirmed. */
export const kubeletBlocker = (node: string, message: string): Blocker =>
  waitingBlocker('BootUnconfirmed', node, message);

function resourceBlockers({ node, prefix, daemons }: ReadySnapshot, { allocatable = {} }: ReadyCheck): Blocker[] {
  const offered = (resource: string): string => node.status?.allocatable?.[resource] ?? '0';
  const short = Object.entries(allocatable).filter(
    ([name, least]) => !(milliValue(offered(name)) >= milliValue(least)),
  );
  if (short.length === 0) return [];
  const message = `it offers ${short.map(([name, least]) => `${offered(name)} of ${least} ${name}`).join(', ')}`;
  // Only a resource with a domain can come from a device plugin.
  const device = short.find(([name]) => name.includes('/'))?.[0];
  const suspects = device ? daemons.filter(isKeptOff) : [];
  return [
    waitingBlocker('ResourceMissing', node.metadata.name, message),
    ...suspects.map((daemon) => gatedBlocker(daemon, prefix, `it may be what provides ${device ?? ''}`)),
  ];
}

/** The DaemonSets that need a Ready pod: those that the check names, and all that are neither ignored nor gated off. */
const requiredDaemonSets = (
  { daemons }: ReadySnapshot,
  { daemonSets = [], ignoreDaemonSets = [] }: ReadyCheck,
): NodeDaemonSet[] =>
  daemons.filter(
    (daemon) => daemonSets.includes(daemon.name) || !(isKeptOff(daemon) || ignoreDaemonSets.includes(daemon.name)),
  );

/** The blockers for DaemonSets that the check names and the gate keeps off. They can be seen before the drain. */
export function gatedBlockers(snapshot: ReadySnapshot, check: ReadyCheck): Blocker[] {
  return requiredDaemonSets(snapshot, check)
    .filter(isKeptOff)
    .map((daemon) => gatedBlocker(daemon, snapshot.prefix, 'a ready check needs it'));
}

function daemonBlockers(snapshot: ReadySnapshot, check: ReadyCheck): Blocker[] {
  const absent = (check.daemonSets ?? []).filter((name) => !snapshot.daemons.some((daemon) => daemon.name === name));
  const unready = requiredDaemonSets(snapshot, check).filter(
    (daemon) => !isKeptOff(daemon) && !daemon.pods.some(isReady),
  );
  const why = ([pod]: KubePod[]): string => (pod ? `its pod ${nameOf(pod)} is not Ready` : 'it has no pod on the node');
  return [
    ...gatedBlockers(snapshot, check),
    ...absent.map((name) => waitingBlocker('DaemonSetNotReady', name, 'no such DaemonSet is meant for the node')),
    ...unready.map(({ name, pods }) => waitingBlocker('DaemonSetNotReady', name, why(pods))),
  ];
}

/** Everything that keeps the check from holding now. */
export function readyBlockers(snapshot: ReadySnapshot, check: ReadyCheck): Blocker[] {
  const { node } = snapshot;
  return [
    ...conditionBlockers(node),
    ...wrongVersions(node, check).map(({ message }) => waitingBlocker('WrongVersion', node.metadata.name, message)),
    ...resourceBlockers(snapshot, check),
    ...daemonBlockers(snapshot, check),
  ];
}

/** When a condition of the node or of a required pod last changed. It reveals a break that no worker saw. */
export function lastTransition(snapshot: ReadySnapshot, check: ReadyCheck): number {
  const pods = requiredDaemonSets(snapshot, check).flatMap((daemon) => daemon.pods.filter(isReady));
  const times = [snapshot.node, ...pods]
    .flatMap(({ status }): { type: string; lastTransitionTime?: string }[] => status?.conditions ?? [])
    .filter(({ type }) => type === 'Ready' || isBadCondition(type))
    .map(({ lastTransitionTime = '' }) => Date.parse(lastTransitionTime) || 0);
  return Math.max(0, ...times);
}

function evidenceOf(snapshot: ReadySnapshot, check: ReadyCheck): Record<string, unknown> {
  const { nodeInfo, allocatable } = snapshot.node.status ?? {};
  return {
    bootId: nodeInfo?.bootID,
    ...Object.fromEntries(Object.entries(VERSIONS).map(([part, field]) => [part, nodeInfo?.[field]])),
    allocatable,
    daemonSets: requiredDaemonSets(snapshot, check).map(({ name }) => name),
    gatedDaemonSets: snapshot.daemons.filter(isKeptOff).map(({ name }) => name),
  };
}

/**
 * Fails the check if a Ready node has a wrong version. The kernel's fails it at once, since that cannot change within a
 * boot. The others first get time to be reported.
 */
export function readyFailure(snapshot: ReadySnapshot, check: ReadyCheck, waitedMs: number): CheckResult | undefined {
  const wrong = isReady(snapshot.node) ? wrongVersions(snapshot.node, check) : [];
  if (!wrong.some(({ part }) => part === 'kernel' || waitedMs >= REPORT_LAG_MS)) return undefined;
  const message = `${snapshot.node.metadata.name} is not as expected: ${wrong.map((each) => each.message).join('; ')}.`;
  return { outcome: 'failed', message, evidence: evidenceOf(snapshot, check) };
}

/** The result of a check that has held for long enough. */
export function readyPass(snapshot: ReadySnapshot, check: ReadyCheck): CheckResult {
  const daemons = `${requiredDaemonSets(snapshot, check).length} DaemonSet pods`;
  const message = `Ready with no pressure, with ${daemons} Ready${check.for ? `, for ${check.for}` : ''}.`;
  return { outcome: 'passed', message, evidence: evidenceOf(snapshot, check) };
}
