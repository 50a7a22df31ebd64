import { writeFileSync } from 'node:fs';
import { Layout } from '../../infra/sandbox/layout.js';
import { brokenPromises } from './checker/index.js';
import { readLog } from './checker/log.js';
import { serveCommands } from './commands.js';
import { Experiment } from './experiment.js';
import { Lifecycle } from './lifecycle.js';
import { disturbRequests, type FaultRates } from './requests.js';
import type { Script } from './scripts.js';

const AT_ONCE = 10;
/** How many finished lifecycles keep their nodes. */
const KEPT = 30;

interface Options {
  seed: string;
  faultRates: FaultRates;
  workers: number;
  /** How long a run may show no progress. */
  timeoutMs: number;
  /** The package whose workers run. Default: this one. */
  root?: string;
}

function tally(names: string[]): Record<string, number> {
  return Object.fromEntries(names.toSorted().map((name) => [name, names.filter((each) => each === name).length]));
}

/** Runs one lifecycle for each script under faults, and checks the API server's audit log for broken promises. */
export async function runExperiment(
  cluster,
  scripts: Script[],
  { seed, faultRates, workers, timeoutMs, root }: Options,
) {
  const began = Date.now();
  const experiment = new Experiment(cluster, root);
  const stopCommands = await serveCommands(experiment);
  await Promise.all(Array.from({ length: workers }, () => experiment.addWorker()));
  const deliverLateWrites = disturbRequests(experiment, seed, faultRates);
  experiment.lifecycles.push(...scripts.map((script) => new Lifecycle(experiment, script, timeoutMs)));
  const queue = experiment.lifecycles.values();
  const finished: Lifecycle[] = [];
  try {
    await Promise.all(
      Array.from({ length: AT_ONCE }, async () => {
        for (const lifecycle of queue) {
          await lifecycle.run();
          // The cluster stays small, and each node stays long enough for the late writes to find it.
          finished.push(lifecycle);
          if (finished.length > KEPT) await finished.shift().removeFixture();
        }
      }),
    );
    await experiment.outages;
  } finally {
    await cluster.killWorkers();
    await deliverLateWrites();
    stopCommands();
  }

  const { journal, faults } = experiment;
  const layout = new Layout(cluster.sandbox.home);
  const nodes = Object.fromEntries(experiment.lifecycles.map(({ node }, index) => [node, scripts[index]]));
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
