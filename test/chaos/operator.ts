// What a second person does to a node that a run is working on.
import { NODES } from '../../activities/clients/kubernetes/resources.js';
import { eventually } from '../support/eventually.js';
import { unique } from '../support/workloads.js';
import { GATE, HELD, REASON } from './checker/log.js';
import type { Lifecycle } from './lifecycle.js';

export const kubectl = ({ stage, node }: Lifecycle, verb: string): Promise<void> =>
  stage.writes.pass(() => stage.cluster.kubectlOrThrow(verb, node));

/** One conditional write with kubectl. `change` gets the node's taints. */
function edit({ stage: { cluster, writes }, node }: Lifecycle, change): Promise<unknown> {
  return writes.pass(() =>
    eventually(async () => {
      const { metadata, spec } = await cluster.node(node);
      const { taints, ...rest } = change(spec.taints ?? []);
      const patch = { metadata: { resourceVersion: metadata.resourceVersion, ...rest }, spec: { taints } };
      await cluster.kubectlOrThrow('patch', 'node', node, '--type=merge', '-p', JSON.stringify(patch));
      return true;
    }),
  );
}

const withoutGate = (taints) => taints.filter(({ key }) => key !== GATE);

export const ACTS = {
  'hold by workflow': (life: Lifecycle) => life.errand('holdNode', { by: unique('bob'), reason: 'fan' }),
  'release by workflow': (life: Lifecycle) => life.errand('releaseNode', { by: unique('bob') }),

  'hold by hand': (life: Lifecycle) =>
    edit(life, (taints) => ({
      taints: [...withoutGate(taints), { key: GATE, value: 'true', effect: 'NoSchedule' }],
      annotations: { [HELD]: `${unique('bob')}@${new Date().toISOString()}`, [REASON]: 'fan' },
    })),
  'release by hand': (life: Lifecycle) =>
    edit(life, (taints) => ({ taints: withoutGate(taints), annotations: { [HELD]: null, [REASON]: null } })),
  taint: (life: Lifecycle) =>
    edit(life, (taints) => ({
      taints: [...taints, { key: 'example.test/slow', effect: 'PreferNoSchedule' }],
      labels: { 'example.test/rack': 'b' },
      annotations: { 'example.test/ticket': '7' },
    })),
  // kubectl writes nothing to a node that is cordoned, so it takes both to make the cordon one's own.
  cordon: (life: Lifecycle) => kubectl(life, 'uncordon').then(() => kubectl(life, 'cordon')),

  'node replaced': ({ stage: { cluster, writes }, node: name }: Lifecycle) =>
    writes.pass(async () => {
      const { labels } = (await cluster.node(name)).metadata;
      await cluster.api.delete(NODES, { name });
      await cluster.api.create(NODES, {}, { metadata: { name, labels } });
    }),

  'rival run': (life: Lifecycle) => life.rival(),
  cancel: (life: Lifecycle) => life.steer('cancel', (run) => run.cancel()),
  'cancel and restore': (life: Lifecycle) => life.steer('restore', (run) => run.executeUpdate('cancelAndRestore')),
  terminate: (life: Lifecycle) => life.steer('terminate', (run) => run.terminate()),
};

const REPLACED = ['HeldMeanwhile', 'AlreadyHeld'];
const LIFTED = ['HoldLost', 'NotHeld'];

/** The ways in which each act may end a run. No fault may end one in any other. */
export const EXCUSES: Record<keyof typeof ACTS, string[]> = {
  'hold by workflow': REPLACED,
  'hold by hand': REPLACED,
  'release by workflow': LIFTED,
  'release by hand': LIFTED,
  taint: [],
  cordon: [],
  'node replaced': ['NodeReplaced', 'NodeNotFound', 'NothingToRetry'],
  'rival run': ['NodeBusy', 'NothingToRetry', ...REPLACED],
  cancel: ['CANCELLED', 'NothingToRetry'],
  'cancel and restore': ['CANCELLED'],
  // The next run may meet a write of the terminated one that was still under way.
  terminate: ['TERMINATED', 'NothingToRetry', 'NodeBusy', 'HeldMeanwhile'],
};
