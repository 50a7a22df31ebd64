// The rules of the `ready` check.
import type { Blocker } from '../base/blockers.js';
import { isReady, type KubeNode, type KubePod, nameOf } from '../base/kubernetes/objects.js';
import { milliValue } from '../base/kubernetes/quantity.js';
import { gatedBlocker, isKeptOff, type NodeDaemonSet } from './daemon-sets.js';
import type { ReadyCheck } from './ready.js';
import type { CheckResult } from './result.js';

export interface ReadySnapshot {
  node: KubeNode;
  prefix: string;
  daemons: NodeDaemonSet[];
}

/** The kubelet reports the node's state every 10 s. */
export const REPORT_LAG_MS = 15_000;

const VERSIONS = { kernel: 'kernelVersion', kubelet: 'kubeletVersion', containerd: 'containerRuntimeVersion' } as const;
const isTrouble = (type: string): boolean => type.endsWith('Pressure') || type === 'NetworkUnavailable';

function waitFor(type: string, object: string, message: string): Blocker {
  return { type, object, message, fix: 'Cure the cause, and the run goes on; or cancel it.', needsDecision: false };
}

/** `6.12.9` matches `6.12.9-200.fc41`, and not `6.12.90`. */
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

export const hasVersions = (node: KubeNode, check: ReadyCheck): boolean => wrongVersions(node, check).length === 0;

export function conditionBlockers(node: KubeNode): Blocker[] {
  const { name } = node.metadata;
  const conditions = node.status?.conditions ?? [];
  if (!isReady(node)) {
    const why = conditions.find(({ type }) => type === 'Ready')?.message ?? 'its kubelet has not reported';
    return [waitFor('NodeNotReady', name, `it is not Ready: ${why}`)];
  }
  const troubles = conditions.filter(({ type, status }) => isTrouble(type) && status === 'True');
  return troubles.length > 0
    ? [waitFor('NodePressure', name, `it has ${troubles.map(({ type }) => type).join(', ')}`)]
    : [];
}

export const kubeletBlocker = (node: string, message: string): Blocker => waitFor('BootUnconfirmed', node, message);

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
    waitFor('ResourceMissing', node.metadata.name, message),
    ...suspects.map((daemon) => gatedBlocker(daemon, prefix, `it may be what provides ${device ?? ''}`)),
  ];
}

const required = (
  { daemons }: ReadySnapshot,
  { daemonSets = [], ignoreDaemonSets = [] }: ReadyCheck,
): NodeDaemonSet[] =>
  daemons.filter(
    (daemon) => daemonSets.includes(daemon.name) || !(isKeptOff(daemon) || ignoreDaemonSets.includes(daemon.name)),
  );

/** The DaemonSets that the check names and the gate keeps off. These can be seen before the drain. */
export function gatedBlockers(view: ReadySnapshot, check: ReadyCheck): Blocker[] {
  return required(view, check)
    .filter(isKeptOff)
    .map((daemon) => gatedBlocker(daemon, view.prefix, 'a ready check needs it'));
}

function daemonBlockers(view: ReadySnapshot, check: ReadyCheck): Blocker[] {
  const absent = (check.daemonSets ?? []).filter((name) => !view.daemons.some((daemon) => daemon.name === name));
  const unready = required(view, check).filter((daemon) => !isKeptOff(daemon) && !daemon.pods.some(isReady));
  const why = ([pod]: KubePod[]): string => (pod ? `its pod ${nameOf(pod)} is not Ready` : 'it has no pod on the node');
  return [
    ...gatedBlockers(view, check),
    ...absent.map((name) => waitFor('DaemonSetNotReady', name, 'no such DaemonSet is meant for the node')),
    ...unready.map(({ name, pods }) => waitFor('DaemonSetNotReady', name, why(pods))),
  ];
}

/** Everything that keeps the check from holding now. */
export function readyBlockers(view: ReadySnapshot, check: ReadyCheck): Blocker[] {
  const { node } = view;
  return [
    ...conditionBlockers(node),
    ...wrongVersions(node, check).map(({ message }) => waitFor('WrongVersion', node.metadata.name, message)),
    ...resourceBlockers(view, check),
    ...daemonBlockers(view, check),
  ];
}

/** When a condition last changed. It shows a break that happened while no worker was watching. */
export function lastTransition(view: ReadySnapshot, check: ReadyCheck): number {
  const pods = required(view, check).flatMap((daemon) => daemon.pods.filter(isReady));
  const times = [view.node, ...pods]
    .flatMap(({ status }): { type: string; lastTransitionTime?: string }[] => status?.conditions ?? [])
    .filter(({ type }) => type === 'Ready' || isTrouble(type))
    .map(({ lastTransitionTime = '' }) => Date.parse(lastTransitionTime) || 0);
  return Math.max(0, ...times);
}

function evidenceOf(view: ReadySnapshot, check: ReadyCheck): Record<string, unknown> {
  const { nodeInfo, allocatable } = view.node.status ?? {};
  return {
    bootId: nodeInfo?.bootID,
    ...Object.fromEntries(Object.entries(VERSIONS).map(([part, field]) => [part, nodeInfo?.[field]])),
    allocatable,
    daemonSets: required(view, check).map(({ name }) => name),
    gatedDaemonSets: view.daemons.filter(isKeptOff).map(({ name }) => name),
  };
}

/** A kernel cannot change within a boot. The other versions get time to be reported. */
export function readyFailure(view: ReadySnapshot, check: ReadyCheck, waitedMs: number): CheckResult | undefined {
  const wrong = isReady(view.node) ? wrongVersions(view.node, check) : [];
  if (!wrong.some(({ part }) => part === 'kernel' || waitedMs >= REPORT_LAG_MS)) return undefined;
  const message = `${view.node.metadata.name} is not as expected: ${wrong.map((each) => each.message).join('; ')}.`;
  return { outcome: 'failed', message, evidence: evidenceOf(view, check) };
}

export function readyPass(view: ReadySnapshot, check: ReadyCheck): CheckResult {
  const daemons = `${required(view, check).length} DaemonSet pods`;
  const message = `Ready with no pressure, with ${daemons} Ready${check.for ? `, for ${check.for}` : ''}.`;
  return { outcome: 'passed', message, evidence: evidenceOf(view, check) };
}
