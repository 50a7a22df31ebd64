import { EVENTS, NODES } from '../../activities/clients/kubernetes/resources.js';
import { readTriggerHistory } from '../../core/triggers/history.js';
import { eventually } from './eventually.js';
import { unique } from './workloads.js';

const PROFILES = { quick: { burnIn: { checks: ['ready'] } }, slow: { burnIn: { checks: ['signal'] } } };

/** Helpers that cause events and show how the triggers responded. Each test's triggers select a pool of its own. */
export function useTriggers(cluster) {
  const list = async (query) => {
    const found = [];
    for await (const run of cluster.temporal.workflow.list({
      query: `TaskQueue = "${cluster.taskQueue}" AND ${query}`,
    })) {
      found.push(run);
    }
    return found;
  };
  const history = async (node) => readTriggerHistory(await cluster.node(node));
  const triggers = {
    list,
    history,

    /** Configures these trigger rules, and gives the fixture whose nodes they select. */
    async setUpRules(rules, { settings, ...options } = {}) {
      const fixture = await cluster.createFixture();
      const scoped = Object.entries(rules).map(([name, rule]) => [name, { selector: `pool=${fixture.pool}`, ...rule }]);
      cluster.configure({
        profiles: PROFILES,
        budget: { maxUnavailable: '100%' },
        ...settings,
        triggers: { rules: Object.fromEntries(scoped), breaker: { maxFaulty: 1000 }, ...options },
      });
      return fixture;
    },

    /** Sets a condition of the node, as node-problem-detector would. */
    async setCondition(name, type, status, since = new Date()) {
      const condition = { type, status, reason: 'Test', lastTransitionTime: since.toISOString() };
      await eventually(async () => {
        const { metadata, status: now } = await cluster.node(name);
        const conditions = [...now.conditions.filter((each) => each.type !== type), condition];
        const patch = { metadata: { resourceVersion: metadata.resourceVersion }, status: { conditions } };
        return cluster.api.patch(NODES, { name, subresource: 'status' }, patch);
      });
    },
    request: (name, profile) =>
      cluster.api.patch(NODES, { name }, { metadata: { annotations: { 'haulout/request': profile } } }),

    /** The run that a trigger starts on the node, other than those given. */
    runOn: (node, ...earlier) =>
      eventually(async () => {
        const known = earlier.map(({ workflowId }) => workflowId);
        const id = (await history(node)).answers.map(({ run }) => run).find((run) => run && !known.includes(run));
        return id && cluster.run(id, (await cluster.temporal.workflow.getHandle(id).describe()).runId);
      }),

    /** How the trigger's last run on the node ended. */
    outcome: (node) => eventually(async () => (await history(node)).answers.at(-1)?.outcome),

    async events(node, reason) {
      const fieldSelector = `involvedObject.name=${node},reason=${reason}`;
      return (await cluster.api.list(EVENTS, { namespace: 'default', fieldSelector })).items.map(
        (each) => each.message,
      );
    },
    /** Waits for a Kubernetes Event about the node, and gives its message. */
    waitForEvent: (node, reason, text = '') =>
      eventually(async () => (await triggers.events(node, reason)).find((message) => message.includes(text))),

    status: async (...node) => (await cluster.haulout('triggers', 'status', ...node, '--json')).json,

    /** Runs `answerTrigger` for the node, as a listener would. Expects that no event is due, and that only these runs ran. */
    async expectRuns(node, queue, runs) {
      const { uid } = (await cluster.node(node)).metadata;
      const args = [{ node, uid, lane: queue }];
      const { taskQueue } = cluster;
      const result = await cluster.temporal.workflow.execute('answerTrigger', {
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
  return triggers;
}
