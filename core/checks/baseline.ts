// What a burn-in's evidence is about: this boot, with this runtime configuration.
import { HauloutError } from '../base/errors.js';
import { annotation } from '../base/kubernetes/annotations.js';
import { isReady, type KubeNode } from '../base/kubernetes/objects.js';
import { ANNOTATIONS } from '../gate/keys.js';

export interface Baseline {
  bootId: string;
  runtimeVersion: string;
  runtimeDigest: string;
  /** The kubelet itself gave the boot ID, and so must give it again for the release. */
  witnessed: boolean;
  /** False while the machine is down or the Node shows an earlier boot. Nothing is tried on it until then. */
  settled: boolean;
  /** Until this time, in epoch milliseconds, a new runtime version is the late report of work that is done. */
  versionDueBy?: number;
}

/** `kubeletBootId` is the kubelet's own answer, where it gave one. The Node follows it some seconds late. */
export function baselineOf(node: KubeNode, kubeletBootId?: string): Baseline {
  const { bootID = '', containerRuntimeVersion = '' } = node.status?.nodeInfo ?? {};
  const bootId = kubeletBootId ?? bootID;
  return {
    bootId,
    runtimeVersion: containerRuntimeVersion,
    runtimeDigest: annotation(node, ANNOTATIONS.runtimeDigest) ?? '',
    witnessed: kubeletBootId !== undefined,
    settled: isReady(node) && bootId === bootID,
  };
}

/** A kubelet that cannot reach its runtime reports `containerd://Unknown`. */
const versionsDiffer = (a: string, b: string): boolean => a !== b && !`${a} ${b}`.includes('://Unknown');

export function changeSince(then: Baseline, present: Baseline): string | undefined {
  const change = (key: 'bootId' | 'runtimeVersion' | 'runtimeDigest'): string =>
    `from ${then[key] || 'none'} to ${present[key] || 'none'}`;
  if (then.bootId !== present.bootId) return `it rebooted (its boot ID went ${change('bootId')})`;
  if (then.runtimeDigest !== present.runtimeDigest) {
    return `its runtime configuration changed (the digest went ${change('runtimeDigest')})`;
  }
  if (versionsDiffer(then.runtimeVersion, present.runtimeVersion)) {
    return `its container runtime changed (${change('runtimeVersion')})`;
  }
  return undefined;
}

/** Throws where the evidence that was gathered since `then` no longer holds. */
export function assertUnchanged(node: string, then: Baseline, present: Baseline, now: number): void {
  const runtimeVersion = now < (then.versionDueBy ?? 0) ? present.runtimeVersion : then.runtimeVersion;
  const change = changeSince({ ...then, runtimeVersion }, present);
  if (change) {
    throw new HauloutError('BurnInFailed', `The evidence on ${node} is void: after the burn-in began, ${change}.`);
  }
}
