import { EVENTS, NODES } from '../../activities/clients/kubernetes/resources.js';
import { readTriggerHistory } from '../../core/triggers/history.js';
import { eventually } from './eventually.js';
import { unique } from './workloads.js';

const PROFILES = { quick: { burnIn: { checks: ['ready'] } }, slow: { burnIn: { checks: ['signal'] } } };

/** Ways to make events and to see what came of them. Each test's triggers select a pool of its own. */
export function useTriggers(world) {
  const list = async (query) => {
    const found = [];
    for await (const run of world.temporal.workflow.list({ query: `TaskQueue = "${world.taskQueue}" AND ${query}` })) {
      found.push(run);
    }
    return found;
  };
  const ledger = async (node) => readTriggerHistory(await world.node(node));
  const kit = {
    list,
    ledger,

    /** Gives a scene whose nodes these rules select. */
    async arm(rules, { settings, ...triggers } = {}) {
      const scene = await world.scene();
      const scoped = Object.entries(rules).map(([name, rule]) => [name, { selector: `pool=${scene.pool}`, ...rule }]);
      world.configure({
        profiles: PROFILES,
        budget: { maxUnavailable: '100%' },
        ...settings,
        triggers: { rules: Object.fromEntries(scoped), breaker: { maxFaulty: 1000 }, ...triggers },
      });
      return scene;
    },

    /** As node-problem-detector would. */
    async setCondition(name, type, status, since = new Date()) {
      const condition = { type, status, reason: 'Test', lastTransitionTime: since.toISOString() };
      await eventually(async () => {
        const { metadata, status: now } = await world.node(name);
        const conditions = [...now.conditions.filter((each) => each.type !== type), condition];
        const patch = { metadata: { resourceVersion: metadata.resourceVersion }, status: { conditions } };
        return world.api.patch(NODES, { name, subresource: 'status' }, patch);
      });
    },
    request: (name, profile) =>
      world.api.patch(NODES, { name }, { metadata: { annotations: { 'haulout/request': profile } } }),

    /** The run that a trigger starts on the node, other than those given. */
    runOn: (node, ...earlier) =>
      eventually(async () => {
        const known = earlier.map(({ workflowId }) => workflowId);
        const id = (await ledger(node)).answers.map(({ run }) => run).find((run) => run && !known.includes(run));
        return id && world.run(id, (await world.temporal.workflow.getHandle(id).describe()).runId);
      }),

    /** How the trigger's last run on the node ended. */
    outcome: (node) => eventually(async () => (await ledger(node)).answers.at(-1)?.outcome),

    async events(node, reason) {
      const fieldSelector = `involvedObject.name=${node},reason=${reason}`;
      return (await world.api.list(EVENTS, { namespace: 'default', fieldSelector })).items.map((each) => each.message);
    },
    told: (node, reason, text = '') =>
      eventually(async () => (await kit.events(node, reason)).find((message) => message.includes(text))),

    status: async (...node) => (await world.haulout('triggers', 'status', ...node, '--json')).json,

    /** Has the node's events judged now, as a listener would, and then expects that it has had these runs alone. */
    async expectRuns(node, lane, runs) {
      const { uid } = (await world.node(node)).metadata;
      const args = [{ node, uid, lane }];
      const { taskQueue } = world;
      const result = await world.temporal.workflow.execute('answerTrigger', {
        workflowId: unique('again'),
        taskQueue,
        args,
      });
      expect(result.message).toContain('No event is due');
      const ids = await eventually(async () => {
        const all = await list('(WorkflowType = "maintainNode" OR WorkflowType = "verifyNode")');
        const here = all.map(({ workflowId }) => workflowId).filter((id) => id.includes(node));
        return here.length >= runs.length && here;
      });
      expect(ids.sort()).toEqual(runs.map(({ workflowId }) => workflowId).sort());
    },
  };
  return kit;
}
