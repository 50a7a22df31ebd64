// docs/contributing/fault-suite.md gives the method.
import { cpSync, mkdtempSync, readdirSync, readFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { packagePath } from '../../activities/clients/files/package.js';
import { Layout } from '../../infra/sandbox/layout.js';
import { useCluster } from '../support/cluster.js';
import { BREAKS, brokenCopy } from './breaks.js';
import { OUTAGES } from './outages.js';
import { runExperiment } from './run-experiment.js';
import { type Script, scriptsFor } from './scripts.js';

const { HAULOUT_CHAOS: long, HAULOUT_CHAOS_SEED: seed = '1' } = process.env;
const count = Number(process.env.HAULOUT_CHAOS_LIFECYCLES ?? (long ? 200 : 10));
if (!Number.isInteger(count) || count < 1 || count > 500)
  throw new Error('HAULOUT_CHAOS_LIFECYCLES must be a whole number from 1 to 500.');

const cluster = useCluster({ sandbox: { nodes: 1, simulated: true, audit: true }, worker: false });

function keepLogs(): string {
  const folder = mkdtempSync(join(tmpdir(), 'haulout-chaos-'));
  cpSync(new Layout(cluster.sandbox.home).logs, folder, { recursive: true });
  return folder;
}

test(
  `${count} lifecycles under faults keep every promise, with the seed ${seed}`,
  async () => {
    const scripts = scriptsFor(seed, count);
    const faultRates = { reads: 0.04, writes: 0.2 };
    const { broken, summary } = await runExperiment(cluster, scripts, {
      seed,
      faultRates,
      workers: 2,
      timeoutMs: 180_000,
    });
    if (long) process.stdout.write(`${JSON.stringify(summary, null, 2)}\n`);
    if (broken.length > 0) throw new Error(`${broken.join('\n')}\nThe logs and the journal are in ${keepLogs()}.`);
    expect(summary.outcomes['maintainNode COMPLETED']).toBeGreaterThan(0);
    if (count >= 10) expect(Object.keys(summary.faults)).toEqual(expect.arrayContaining(Object.keys(OUTAGES)));
  },
  600_000 + count * 60_000,
);

/** Gives the promises that one lifecycle breaks, on a copy of the product with this edit. */
async function runEdited({ edit, script = {}, faulty = 0 }): Promise<string[]> {
  const plain: Script = { pods: ['db'], before: [], work: [], finally: [], verdicts: [true], attempts: 1 };
  const root = brokenCopy(cluster.folder, edit);
  const options = { seed, root, faultRates: { reads: faulty, writes: faulty }, workers: 1, timeoutMs: 60_000 };
  return (await runExperiment(cluster, [{ ...plain, ...script }], options)).broken;
}

describe('the checker finds that', () => {
  test.each(long ? BREAKS : BREAKS.slice(0, 2))('$name', async (each) => {
    expect(await runEdited(each)).toContainEqual(expect.stringMatching(each.caught));
  });
});

test('a worker outlives workflow code that is held up for six seconds', async () => {
  const place = 'run.checkpoint.set({ released: true });';
  const stall = 'Atomics.wait(new Int32Array(new SharedArrayBuffer(4)), 0, 0, 6000);';
  expect(await runEdited({ edit: ['workflow-bundle.js', place, stall + place] })).toEqual([]);
});

test('a run knows its own hold, though a replay gives it another time than it had', async () => {
  const now = 'return (0, global_attributes_1.getActivator)().now';
  const shifted = `${now} + (global_attributes_1.getActivator().info.unsafe.isReplaying ? 1 : 0)`;
  const script = { work: ['manual'], outage: { name: 'all workers killed', moment: 2 } };
  expect(await runEdited({ edit: ['workflow-bundle.js', `${now};`, `${shifted};`], script })).toEqual([]);
});

test('the checker imports nothing of the product', () => {
  const folder = packagePath('test/chaos/checker');
  const sources = readdirSync(folder).map((file) => readFileSync(join(folder, file), 'utf8'));
  const imports = sources.flatMap((source) => [...source.matchAll(/ from '(.*)';/g)].map(([, path]) => path));
  expect(imports).toContain('./log.js');
  expect(imports.filter((path) => !/^(node:|\.\/\w+\.js$)/.test(path))).toEqual([]);
});
