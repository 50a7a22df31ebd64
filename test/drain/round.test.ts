import fc from 'fast-check';
import { decideRound } from '../../core/drain/round.js';
import { trackedPodOf } from '../../core/drain/state.js';
import { extraReplicas } from '../../core/drain/surge.js';
import { nodeOf, podOf } from '../support/objects.js';

const NOW = Date.parse('2026-01-01T00:00:00Z');
const budgetOf = (app, status, spec = { maxUnavailable: 1 }) => ({
  metadata: { name: app, namespace: 'ns', uid: `budget-${app}`, resourceVersion: '1', generation: 1 },
  spec: { selector: { matchLabels: { app } }, ...spec },
  status: {
    observedGeneration: 1,
    expectedPods: 9,
    desiredHealthy: 8,
    currentHealthy: 8,
    disruptionsAllowed: 0,
    ...status,
  },
});

function round(present, more = {}) {
  const pods = present.map((pod) => trackedPodOf({ pod, reason: '' }));
  const view = {
    node: nodeOf(),
    present,
    pods,
    budgets: [],
    dnsPods: [],
    waivers: [],
    surges: [],
    options: {},
    daemonSets: new Set(),
    now: NOW,
  };
  return decideRound({ ...view, ...more }, NOW, { removed: new Set(), spent: new Map() });
}

const UNREADY = { status: { conditions: [] } };
const terminating = (seconds) => ({ metadata: { deletionTimestamp: new Date(NOW + seconds * 1000).toISOString() } });
const waived = (blocker, uid = 'uid-web') => ({ waivers: [{ uid, blocker }] });

test.each([
  ['a closed budget', {}, { budgets: [budgetOf('web')] }, [], ['DisruptionBudget']],
  ['an open one', {}, { budgets: [budgetOf('web', { disruptionsAllowed: 1 })] }, ['evict'], []],
  [
    'one that is out of date',
    {},
    { budgets: [budgetOf('web', { disruptionsAllowed: 1, observedGeneration: 0 })] },
    [],
    ['DisruptionBudget'],
  ],
  [
    'one that never opens, which is asked once',
    {},
    { budgets: [budgetOf('web', { expectedPods: 8 })] },
    ['ask'],
    ['DisruptionBudget'],
  ],
  ['a waived one', {}, { budgets: [budgetOf('web')], ...waived('DisruptionBudget') }, ['delete'], []],
  [
    "another pod's waiver",
    {},
    { budgets: [budgetOf('web')], ...waived('DisruptionBudget', 'other') },
    [],
    ['DisruptionBudget'],
  ],
  [
    'a waived one that has opened',
    {},
    { budgets: [budgetOf('web', { disruptionsAllowed: 1 })], ...waived('DisruptionBudget') },
    ['evict'],
    [],
  ],
  ['a pending pod under a closed one', { status: { phase: 'Pending' } }, { budgets: [budgetOf('web')] }, ['evict'], []],
  ['an unready pod of a healthy application', UNREADY, { budgets: [budgetOf('web')] }, ['evict'], []],
  [
    'an unready pod of a sick one',
    UNREADY,
    { budgets: [budgetOf('web', { currentHealthy: 7 })] },
    [],
    ['DisruptionBudget'],
  ],
  ['a pod within its grace period', terminating(10), {}, [], []],
  [
    'a pod that takes its time',
    { metadata: { ...terminating(3000).metadata, deletionGracePeriodSeconds: 3600 } },
    {},
    [],
    ['Terminating'],
  ],
  ['a pod well past it', terminating(-60), {}, [], ['StuckTerminating']],
  ['the same, waived', terminating(-60), waived('StuckTerminating'), ['force'], []],
])('%s', (_, pod, view, removals, blockers) => {
  const result = round([podOf('web', pod)], view);
  expect([result.removals.map(({ how }) => how), result.blockers.map(({ type }) => type)]).toEqual([
    removals,
    blockers,
  ]);
});

test("a rule's waiver and a late pod are recorded before they are acted on", () => {
  const ruled = round([podOf('web')], {
    budgets: [budgetOf('web')],
    options: { rules: [{ name: 'r', waive: ['DisruptionBudget'] }] },
  });
  expect(ruled).toMatchObject({
    removals: [],
    waivers: [{ by: 'rule:r', uid: 'uid-web', blocker: 'DisruptionBudget' }],
  });
  expect(round([podOf('web')], { pods: [] })).toMatchObject({
    removals: [],
    arrivals: [{ uid: 'uid-web', late: true }],
    done: false,
  });
});

test('a round takes only the first wave, and from each budget exactly what it allows', () => {
  const apps = fc.array(fc.record({ count: fc.integer({ min: 1, max: 6 }), allowed: fc.nat(4), wave: fc.nat(2) }), {
    minLength: 1,
    maxLength: 5,
  });
  fc.assert(
    fc.property(apps, (specs) => {
      const named = specs.map((spec, index) => ({ ...spec, app: `app${index}` }));
      const pods = named.flatMap(({ app, count }) =>
        Array.from({ length: count }, (_, index) => podOf(`${app}-${index}`, { labels: { app } })),
      );
      const { removals } = round(pods, {
        budgets: named.map(({ app, allowed }) => budgetOf(app, { disruptionsAllowed: allowed })),
        options: { rules: named.map(({ app, wave }) => ({ selector: `app=${app}`, wave })) },
      });
      const first = Math.min(...named.map(({ wave }) => wave));
      for (const { app, count, allowed, wave } of named) {
        const taken = removals.filter(({ pod }) => pod.metadata.labels.app === app).map(({ how }) => how);
        expect(taken).toEqual(Array(wave === first ? Math.min(count, allowed) : 0).fill('evict'));
      }
    }),
    { seed: 11 },
  );
});

test.each([
  [{ minAvailable: 1 }, 1, 1],
  [{ minAvailable: 3 }, 2, 2],
  [{ minAvailable: '50%' }, 1, 1],
  [{ minAvailable: '75%' }, 1, 3],
  [{ minAvailable: '100%' }, 1, undefined],
  [{ maxUnavailable: 0 }, 1, undefined],
])('%j with %i replicas opens with %s more', (spec, expectedPods, extra) => {
  expect(extraReplicas(budgetOf('web', { expectedPods }, spec))).toBe(extra);
});
