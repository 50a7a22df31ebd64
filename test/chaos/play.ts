import { writeFileSync } from 'node:fs';
import { Layout } from '../../infra/sandbox/layout.js';
import { brokenPromises } from './checker/index.js';
import { readLog } from './checker/log.js';
import { serveCommands } from './commands.js';
import { Lifecycle } from './lifecycle.js';
import { disturbRequests, type Weather } from './requests.js';
import type { Script } from './scripts.js';
import { Stage } from './stage.js';

const AT_ONCE = 10;
const KEPT = 30;

interface Options {
  seed: string;
  weather: Weather;
  workers: number;
  /** How long a run may show no progress. */
  timeoutMs: number;
  /** The package whose workers run. Default: this one. */
  root?: string;
}

function tally(names: string[]): Record<string, number> {
  return Object.fromEntries(names.toSorted().map((name) => [name, names.filter((each) => each === name).length]));
}

/** Plays the scripts under faults, and has the checker judge what the API server logged meanwhile. */
export async function play(cluster, scripts: Script[], { seed, weather, workers, timeoutMs, root }: Options) {
  const began = Date.now();
  const stage = new Stage(cluster, root);
  const stopCommands = await serveCommands(stage);
  await Promise.all(Array.from({ length: workers }, () => stage.addWorker()));
  const deliverLateWrites = disturbRequests(stage, seed, weather);
  stage.lifecycles.push(...scripts.map((script) => new Lifecycle(stage, script, timeoutMs)));
  const queue = stage.lifecycles.values();
  const played: Lifecycle[] = [];
  try {
    await Promise.all(
      Array.from({ length: AT_ONCE }, async () => {
        for (const lifecycle of queue) {
          await lifecycle.play();
          // The cluster stays small, and each node stays long enough for the late writes to find it.
          played.push(lifecycle);
          if (played.length > KEPT) await played.shift().clearAway();
        }
      }),
    );
    await stage.outages;
  } finally {
    await cluster.killWorkers();
    await deliverLateWrites();
    stopCommands();
  }

  const { journal, faults } = stage;
  const layout = new Layout(cluster.sandbox.home);
  const nodes = Object.fromEntries(stage.lifecycles.map(({ node }, index) => [node, scripts[index]]));
  writeFileSync(layout.log('journal'), JSON.stringify({ nodes, ...journal }));
  const log = await readLog(layout.log('audit'), began);
  return {
    broken: brokenPromises(log, journal),
    summary: {
      seed,
      lifecycles: scripts.length,
      seconds: Math.round((Date.now() - began) / 1000),
      outcomes: tally(journal.runs.map(({ workflow, outcome }) => `${workflow} ${outcome}`)),
      faults: Object.fromEntries(Object.entries(faults).toSorted()),
      workerWrites: log.filter(({ byWorker }) => byWorker).length,
    },
  };
}
