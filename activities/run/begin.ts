import { HauloutError } from '../../core/base/errors.js';
import type { KubeNode } from '../../core/base/kubernetes/objects.js';
import { isControlPlane } from '../../core/budget/usage.js';
import type { Checkpoint } from '../../core/contract/checkpoint.js';
import type { Settings } from '../../core/contract/settings.js';
import type { NodeRef } from '../../core/gate/change.js';
import { ANNOTATIONS } from '../../core/gate/keys.js';
import { readLock, readRun, readStep } from '../../core/gate/lock.js';
import { prefixOf } from '../../core/gate/settings.js';
import { type GateState, readGate } from '../../core/gate/state.js';
import { profileOf } from '../../core/profile/plan.js';
import type { Sections } from '../../core/profile/schema.js';
import { findNode } from '../clients/kubernetes/node.js';
import type { Runs } from '../clients/temporal/runs.js';
import type { ActivityContext } from '../runtime/context.js';

/** What a run reads once, at its start, and then keeps. */
export interface RunStart extends NodeRef {
  cluster: string;
  /** The ID of the Temporal namespace, for the node's lock. */
  temporal: string;
  /** The last step number that any run wrote on the Node. */
  step: number;
  /** When this was read, in epoch milliseconds. Missing in the oldest histories. */
  at?: number;
  /** The gate and the cordon before the run changed anything. */
  found: GateState;
  /** An earlier run left its lock, and so perhaps more. */
  wasLocked: boolean;
  settings: Omit<Settings, 'profiles'>;
  profile: Sections;
  /** Whether Haulout's search attributes are registered in Temporal. */
  searchable: boolean;
  controlPlane?: boolean;
  /** For a retry: how far the earlier attempt got. */
  earlier?: Checkpoint;
}

async function readEarlierCheckpoint(runs: Runs, node: KubeNode, runId: string): Promise<Checkpoint> {
  const last = readRun(node, ANNOTATIONS.lastRun);
  const checkpoint = last?.runId === runId ? (await runs.describe(last))?.checkpoint : undefined;
  if (checkpoint?.uid === node.metadata.uid) return checkpoint;
  throw new HauloutError(
    'NothingToRetry',
    `${runId} is not the last run on ${node.metadata.name}, or Temporal no longer has it. Nothing was changed.`,
  );
}

/** A run's first activity. It reads the settings, the profile and the Node, and changes nothing. */
export async function begin(
  context: ActivityContext,
  input: { node: string; profile?: string; retryOf?: string },
): Promise<RunStart> {
  const { api, runs, cluster } = context;
  const { profiles, ...settings } = await context.settings();
  const profile = profileOf({ profiles }, input.profile);
  const [node, temporal, searchable] = await Promise.all([
    findNode(api, input.node),
    runs.deployment(),
    runs.searchable(),
  ]);
  const prefix = prefixOf(settings);
  return {
    node: input.node,
    uid: node.metadata.uid,
    prefix,
    cluster,
    temporal,
    settings,
    profile,
    searchable,
    step: readStep(node),
    at: Date.now(),
    controlPlane: isControlPlane(node),
    found: readGate(node, prefix),
    wasLocked: readLock(node) !== null,
    earlier: input.retryOf === undefined ? undefined : await readEarlierCheckpoint(runs, node, input.retryOf),
  };
}
