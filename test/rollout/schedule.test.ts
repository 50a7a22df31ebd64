import fc from 'fast-check';
import { Slots } from '../../core/budget/slots.js';
import { applyRequest, decideResponses, recordResponse } from '../../core/budget/state.js';
import { gateTaint } from '../../core/gate/hold.js';
import { fleetOf, inState, shortenCauses } from '../../core/rollout/fleet.js';
import { nextNodes, remainingMs, wavesOf } from '../../core/rollout/schedule.js';
import { nodeOf, PREFIX } from '../support/objects.js';

const CONTROL_PLANE = 'node-role.kubernetes.io/control-plane';
const HELD = [gateTaint(PREFIX)];

const machine = (name, { zone = 'a', controlPlane, cordoned } = {}) =>
  nodeOf({ name, labels: { zone, ...(controlPlane && { [CONTROL_PLANE]: '' }) }, unschedulable: cordoned });
const fleetFor = (nodes, options, { budget = { maxUnavailable: '100%' }, all = nodes, loads = {} } = {}) =>
  fleetOf(
    nodes.map((node) => ({ node, load: loads[node.metadata.name] })),
    { nodes: all, prefix: PREFIX, budget },
    options,
  );

test('the order is idle, busy, slow, down, and then the control plane, one at a time', () => {
  const nodes = [
    machine('cp1', { controlPlane: true }),
    machine('cp2', { controlPlane: true }),
    machine('down', { cordoned: true }),
    machine('slow'),
    machine('busy'),
    machine('idle'),
  ];
  const loads = { slow: { pods: 1, slow: true }, busy: { pods: 9, slow: false } };
  expect(wavesOf(fleetFor(nodes, { maxUnavailable: 9 }, { loads }))).toEqual([
    ['idle'],
    ['busy', 'slow'],
    ['down'],
    ['cp1'],
    ['cp2'],
  ]);
});

test('the estimate shares the work out, but for the control plane', () => {
  const fleet = fleetFor([...'abcde'].map((name) => machine(name)).concat(machine('cp', { controlPlane: true })), {
    maxUnavailable: 2,
  });
  expect(remainingMs(fleet, 0)).toBeUndefined();
  Object.assign(fleet.members[0], { state: 'done', from: 0, to: 100 });
  expect(remainingMs(fleet, 100)).toBe(300);
});

test('5,000 failed nodes with long messages fit in one payload', () => {
  const nodes = Array.from({ length: 5000 }, (_, index) => machine(`${'n'.repeat(58)}-${index}`));
  const fleet = fleetFor(nodes, { limits: [{ label: 'zone', maxUnavailable: 1 }] });
  const cause = { type: 'BurnInFailed', message: 'x'.repeat(5000) };
  for (const member of fleet.members) Object.assign(member, { state: 'failed', cause, from: 1e12, to: 1e12 });
  shortenCauses(fleet);
  expect(JSON.stringify(fleet).length).toBeLessThan(2_000_000);
});

const scenario = fc.record({
  machines: fc.array(
    fc.record({
      zone: fc.constantFrom('a', 'b', 'c'),
      owner: fc.constantFrom(0, 0, 1, 1, 'trigger'),
      controlPlane: fc.constantFrom(false, false, false, false, true),
      slow: fc.constantFrom(false, false, true),
    }),
    { minLength: 2, maxLength: 24, size: 'max' },
  ),
  size: fc.integer({ min: 1, max: 6 }),
  perZone: fc.integer({ min: 1, max: 4 }),
  rollouts: fc.array(
    fc.record({
      maxUnavailable: fc.integer({ min: 1, max: 6 }),
      canary: fc.nat(2),
      maxWaiting: fc.integer({ min: 1, max: 2 }),
    }),
    { minLength: 2, maxLength: 2 },
  ),
  choices: fc.infiniteStream(fc.noBias(fc.nat(9999))),
});

/** Two rollouts and faulty nodes share one budget. Messages are late, out of order, and each step is anyone's. */
function simulate({ machines, size, perZone, rollouts, choices }) {
  const nodes = machines.map((each, index) => machine(`n${index}`, each));
  const budget = { maxUnavailable: size, limits: [{ label: 'zone', maxUnavailable: perZone }] };
  const loads = Object.fromEntries(machines.map(({ slow }, index) => [`n${index}`, { pods: 1, slow }]));
  const owned = (owner) => nodes.filter((_, index) => machines[index].owner === owner);
  const budgetState = { askers: [], queue: [], returned: [] };
  /** Nodes from their first disturbance until their workloads are Ready again. */
  const working = new Set();
  const steps = [];
  const responseHandlers = {};
  let now = 0;

  const decideBudget = () => {
    for (const answer of decideResponses(budgetState, nodes, { prefix: PREFIX, budget }, (now += 1e9)).answers) {
      recordResponse(budgetState, answer, now);
      steps.push(() => responseHandlers[answer.asker](answer));
    }
  };
  const send = (asker, version, wants) =>
    steps.push(
      () => applyRequest(budgetState, { workflowId: asker, asker, version, wants }, now) && steps.push(decideBudget),
    );
  const work = (node, done) => {
    working.add(node);
    const alike = (test) => [...working].filter(({ metadata }) => test(metadata.labels)).length;
    expect(working.size).toBeLessThanOrEqual(size);
    expect(alike(({ zone }) => zone === node.metadata.labels.zone)).toBeLessThanOrEqual(perZone);
    expect(alike((labels) => CONTROL_PLANE in labels)).toBeLessThanOrEqual(1);
    node.spec.taints = HELD;
    steps.push(() => {
      node.spec.taints = [];
      steps.push(decideBudget, () => working.delete(node) && done());
    });
  };

  const fleets = rollouts.map((options, index) => {
    const fleet = fleetFor(owned(index), options, { budget, all: nodes, loads });
    const slots = new Slots();
    let sent = 0;
    const advance = () => {
      const next = nextNodes(fleet, slots.availability);
      const { version, wants } = slots.want(
        [...inState(fleet, 'running'), ...next].map(({ node, uid }) => ({ node, uid, limits: [] })),
      );
      if (version > sent) send(`r${index}`, (sent = version), wants);
      for (const member of next.filter(({ uid }) => slots.availability.granted.has(uid))) {
        member.state = 'running';
        const running = inState(fleet, 'running');
        const passed = inState(fleet, 'done').length;
        expect(running.length).toBeLessThanOrEqual(options.maxUnavailable);
        expect(running.filter(({ slow }) => slow).length).toBeLessThanOrEqual(options.maxWaiting);
        if (passed < options.canary) expect(passed + running.length).toBeLessThanOrEqual(options.canary);
        if (member.controlPlane)
          expect(inState(fleet, 'pending', 'running').every((each) => each.controlPlane)).toBe(true);
        work(
          nodes.find(({ metadata }) => metadata.uid === member.uid),
          () => {
            member.state = 'done';
            advance();
          },
        );
      }
    };
    responseHandlers[`r${index}`] = (answer) => slots.applyResponse(answer) ?? advance();
    steps.push(advance);
    return fleet;
  });

  const repaired = new Set();
  for (const node of owned('trigger')) {
    const { name, uid } = node.metadata;
    responseHandlers[name] = ({ granted }) => {
      if (granted.length === 0 || repaired.has(node)) return;
      repaired.add(node);
      work(node, () => send(name, 2, []));
    };
    steps.push(() => {
      node.spec.taints = HELD;
      send(name, 1, [{ node: name, uid, held: true }]);
    });
  }

  while (steps.length > 0) steps.splice(choices.next().value % steps.length, 1)[0]();
  return {
    left: fleets.flatMap((fleet) => inState(fleet, 'pending', 'running')),
    unrepaired: owned('trigger').length - repaired.size,
  };
}

test('no order of events exceeds a limit or ends in a deadlock', () => {
  const property = fc.property(scenario, (each) => void expect(simulate(each)).toEqual({ left: [], unrepaired: 0 }));
  fc.assert(property, { seed: 6, numRuns: 500, endOnFailure: true });
});
