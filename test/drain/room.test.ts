import fc from 'fast-check';
import { essentialRoleOf } from '../../core/drain/essential.js';
import { requestsOf } from '../../core/drain/requests.js';
import { findUnschedulable } from '../../core/drain/room.js';
import { nodeOf, podOf } from '../support/objects.js';

const homeless = (moving, others, residents = []) =>
  findUnschedulable('n1', moving, {
    nodes: [nodeOf(), ...others],
    pods: [...moving, ...residents],
    volumeAffinity: new Map(),
  });
const n2 = (more) => nodeOf({ name: 'n2', ...more });
const resident = (more) => [podOf('resident', { nodeName: 'n2', ...more })];
const near = (kind, app, topologyKey = 'kubernetes.io/hostname') => ({
  affinity: {
    [kind]: {
      requiredDuringSchedulingIgnoredDuringExecution: [{ topologyKey, labelSelector: { matchLabels: { app } } }],
    },
  },
});
const inZone = (operator) => {
  const nodeSelectorTerms = [{ matchExpressions: [{ key: 'zone', operator, values: ['a'] }] }];
  return { affinity: { nodeAffinity: { requiredDuringSchedulingIgnoredDuringExecution: { nodeSelectorTerms } } } };
};
const PORT = { containers: [{ name: 'main', ports: [{ hostPort: 80 }] }] };
const DEDICATED = { taints: [{ key: 'dedicated', value: 'db', effect: 'NoSchedule' }] };

test.each([
  ['an empty node', {}, n2(), [], undefined],
  ['exactly enough CPU', { requests: { cpu: '300m' } }, n2(), resident({ requests: { cpu: '3.7' } }), undefined],
  ['too little CPU', { requests: { cpu: '301m' } }, n2(), resident({ requests: { cpu: '3.7' } }), 'short of cpu'],
  ['too little memory', { requests: { memory: '9e9' } }, n2(), [], 'short of memory'],
  ['no pod slot', {}, n2({ status: { allocatable: { pods: '1' } } }), resident(), 'short of pods'],
  ['a selector', { nodeSelector: { disk: 'ssd' } }, n2(), [], 'node selector'],
  ['an affinity that fails', inZone('In'), n2(), [], 'node affinity'],
  ['an affinity that holds', inZone('NotIn'), n2(), [], undefined],
  ['a taint', {}, n2(DEDICATED), [], 'tainted dedicated'],
  ['a tolerated taint', { tolerations: [{ key: 'dedicated', value: 'db' }] }, n2(DEDICATED), [], undefined],
  ['a taint with another value', { tolerations: [{ key: 'dedicated', value: 'ml' }] }, n2(DEDICATED), [], 'tainted'],
  ['a preference', {}, n2({ taints: [{ key: 'k', effect: 'PreferNoSchedule' }] }), [], undefined],
  ['a cordon', {}, n2({ unschedulable: true }), [], 'cordoned'],
  ['a dead node', {}, n2({ status: { conditions: [] } }), [], 'not Ready'],
  ['a host port in use', PORT, n2(), resident(PORT), 'host port'],
  ['its anti-affinity', near('podAntiAffinity', 'resident'), n2(), resident(), 'affinity'],
  ["a resident's anti-affinity", {}, n2(), resident(near('podAntiAffinity', 'web')), 'affinity'],
  ['anti-affinity to itself alone', near('podAntiAffinity', 'web'), n2(), [], undefined],
  ['affinity to a resident', near('podAffinity', 'resident'), n2(), resident(), undefined],
  ['affinity to a pod that is not there', near('podAffinity', 'absent'), n2(), [], 'affinity'],
])('%s', (_, pod, node, residents, reason) => {
  expect(homeless([podOf('web', pod)], [node], residents).get('uid-web')).toEqual(
    reason && expect.stringContaining(reason),
  );
});

test('the pod with one choice gets it before a pod with many', () => {
  const moving = [
    podOf('any', { requests: { cpu: '4' } }),
    podOf('ssd', { requests: { cpu: '3' }, nodeSelector: { disk: 'ssd' } }),
  ];
  expect(homeless(moving, [n2({ labels: { disk: 'ssd' } }), nodeOf({ name: 'n3' })]).size).toBe(0);
});

test('pods of one size are homeless exactly as far as the room runs out', () => {
  fc.assert(
    fc.property(
      fc.integer({ min: 1, max: 30 }),
      fc.integer({ min: 100, max: 5000 }),
      fc.nat(4),
      (count, milli, nodes) => {
        const moving = Array.from({ length: count }, (_, index) =>
          podOf(`p${index}`, { requests: { cpu: `${milli}m` } }),
        );
        const others = Array.from({ length: nodes }, (_, index) => nodeOf({ name: `other-${index}` }));
        expect(homeless(moving, others).size).toBe(Math.max(count - nodes * Math.floor(4000 / milli), 0));
      },
    ),
    { seed: 7 },
  );
});

test('requests count sidecars, the largest init container and the overhead', () => {
  const init = (cpu, restartPolicy) => ({ resources: { requests: { cpu } }, restartPolicy });
  const cpu = (spec) => requestsOf(podOf('p', { requests: { cpu: '1' }, ...spec })).cpu;
  expect(cpu({ initContainers: [init('3')] })).toBe(3000);
  expect(cpu({ initContainers: [init('500m', 'Always'), init('3')] })).toBe(3500);
  expect(cpu({ initContainers: [init('1'), init('500m', 'Always')], overhead: { cpu: '250m' } })).toBe(1750);
});

const app = (name, more) => ({
  labels: { 'app.kubernetes.io/name': name, 'app.kubernetes.io/instance': 'tp' },
  ...more,
});
test.each([
  ['the last worker', app('haulout'), [], {}, 'last Haulout worker'],
  ['one of two workers', app('haulout'), resident(app('haulout')), {}, undefined],
  ['Temporal', app('temporal'), [], {}, 'part of Temporal'],
  ["a database in Temporal's release", app('postgresql'), resident(app('temporal')), {}, 'store'],
  ['another database', app('postgresql'), [], {}, undefined],
  ['a listed one', app('postgresql'), [], { essential: [{ namespace: 'ns' }] }, 'drain.essential'],
])('whether the run needs %s', (_, spec, others, options, role) => {
  const pod = podOf('p', spec);
  expect(essentialRoleOf(pod, [pod, ...others], options)).toEqual(role && expect.stringContaining(role));
});
