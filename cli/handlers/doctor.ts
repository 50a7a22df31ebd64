import { randomUUID } from 'node:crypto';
import { loadSettings } from '../../activities/files/settings.js';
import { clusterUid } from '../../activities/kubernetes/cluster.js';
import { missingPermissions } from '../../activities/kubernetes/permissions.js';
import { HauloutError, messageOf } from '../../core/errors.js';
import { SEARCH_ATTRIBUTES } from '../../core/run/search-attributes.js';
import type { Invocation } from '../action.js';
import { Connections, type Temporal } from '../connections.js';
import type { ClusterFlags } from '../flags.js';
import { table } from '../print/table.js';
import { asRefusal, noWorker, WORKER_MS } from '../remote-run.js';

interface Finding {
  check: string;
  ok: boolean;
  message: string;
}

/** Temporal lists dead workers too, so only a workflow that ends shows that one lives. */
async function askWorker(temporal: Temporal, cluster: string | undefined): Promise<string> {
  const { runs, target } = temporal;
  const pollers = await runs.pollers(target.taskQueue);
  if (pollers.length === 0) throw noWorker(temporal, 'None has polled it.');
  try {
    const server = await runs.client.workflow.execute<(input: object) => Promise<string>>('checkWorker', {
      ...{ workflowId: `checkWorker-${randomUUID()}`, taskQueue: target.taskQueue, args: [{ cluster }] },
      workflowExecutionTimeout: WORKER_MS,
    });
    return `a worker answers on the task queue ${target.taskQueue}, and reaches ${server}`;
  } catch (error) {
    const refusal = asRefusal(error);
    const silent = refusal instanceof HauloutError && refusal.type === 'Error';
    throw silent ? noWorker(temporal, `It was last polled by ${pollers.join(', ')}.`) : refusal;
  }
}

async function examine(connections: Connections): Promise<Finding[]> {
  const findings: Finding[] = [];
  const check = async (name: string, probe: () => Promise<string>): Promise<boolean> => {
    const finding = await probe().then(
      (message) => ({ ok: true, message }),
      (error: unknown) => ({ ok: false, message: messageOf(error) }),
    );
    findings.push({ check: name, ...finding });
    return finding.ok;
  };

  await check(
    'settings',
    async () => `valid; profiles: ${Object.keys((await loadSettings()).profiles ?? {}).join(', ') || 'none'}`,
  );
  let cluster: string | undefined;
  await check('kubernetes', async () => {
    const api = await connections.kubernetes();
    cluster = await clusterUid(api);
    return `${api.server} answers (context ${api.context}, cluster ${cluster})`;
  });
  if (cluster) {
    await check('permissions', async () => {
      const missing = await missingPermissions(await connections.kubernetes());
      if (missing.length > 0) throw new Error(`a worker with these credentials could not: ${missing.join('; ')}`);
      return 'these credentials have all that a worker needs';
    });
  }
  const reached = await check('temporal', async () => {
    const { runs, target } = await connections.temporal();
    await runs.deployment();
    const names = Object.values(SEARCH_ATTRIBUTES).join(' and ');
    const search = (await runs.searchable()) ? '' : `; to filter runs in its UI, register the keywords ${names}`;
    return `${target.connection.address} answers (namespace ${target.namespace})${search}`;
  });
  if (reached) await check('worker', async () => askWorker(await connections.temporal(), cluster));
  return findings;
}

export async function doctor({ flags, output }: Invocation<ClusterFlags>): Promise<void> {
  const checks = await Connections.during(flags, examine);
  const ok = checks.every((finding) => finding.ok);
  output.result(
    { ok, checks },
    table(checks.map((each) => [each.ok ? 'ok' : 'FAILED', each.check, each.message])).join('\n'),
  );
  if (!ok) process.exitCode = 1;
}
