import { loadSettings } from '../../activities/clients/files/settings.js';
import { clusterUid } from '../../activities/clients/kubernetes/cluster.js';
import {
  BASE_NEEDS,
  isolationNeeds,
  missingPermissions,
  type Need,
  OPTIONAL_NEEDS,
  stepNeeds,
} from '../../activities/permissions.js';
import { checkWorker } from '../../client/check-worker.js';
import { findReconcilers } from '../../client/isolation.js';
import { messageOf } from '../../core/base/errors.js';
import { namespaceOf } from '../../core/base/namespace.js';
import { SEARCH_ATTRIBUTES } from '../../core/contract/temporal.js';
import type { Invocation } from '../action.js';
import { Connections } from '../connections.js';
import type { ClusterFlags } from '../flags.js';
import { table } from '../print/table.js';

interface Finding {
  check: string;
  ok: boolean;
  message: string;
}

async function checkPermissions(connections: Connections, needs: Need[]): Promise<string> {
  const missing = await missingPermissions(await connections.kubernetes(), needs);
  if (missing.length > 0) throw new Error(`a worker with these credentials could not: ${missing.join('; ')}`);
  return 'these credentials have all that a worker needs';
}

async function checkWorkerPermissions(connections: Connections): Promise<string> {
  const verdict = await checkPermissions(connections, BASE_NEEDS);
  const lacking = await Promise.all(
    Object.entries(OPTIONAL_NEEDS).map(async ([feature, needs]) => {
      const missing = await missingPermissions(await connections.kubernetes(), needs);
      return missing.length > 0 && `${feature} (${missing.join(', ')})`;
    }),
  );
  const listed = lacking.filter(Boolean).join(', ');
  return listed ? `${verdict}; optional, and not granted: ${listed}` : verdict;
}

/** Runs every check that the earlier ones leave possible. */
async function runChecks(connections: Connections): Promise<Finding[]> {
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
  if (cluster) await check('permissions', () => checkWorkerPermissions(connections));
  const reached = await check('temporal', async () => {
    const { runs, target } = await connections.temporal();
    await runs.deployment();
    const names = Object.values(SEARCH_ATTRIBUTES).join(' and ');
    const search = (await runs.searchable()) ? '' : `; to filter runs in its UI, register the keywords ${names}`;
    return `${target.connection.address} answers (namespace ${target.namespace})${search}`;
  });
  if (reached) await check('worker', async () => checkWorker(await connections.temporal(), cluster));
  const reconcilers = reached ? await findReconcilers(await connections.temporal()).catch(() => []) : [];
  if (cluster && reconcilers.length > 0) {
    await check('isolation', async () =>
      checkPermissions(connections, isolationNeeds(namespaceOf(await loadSettings()))),
    );
  }
  const forSteps = await loadSettings().then(stepNeeds, () => []);
  if (cluster && forSteps.length > 0) await check('steps', () => checkPermissions(connections, forSteps));
  return findings;
}

export async function doctor({ flags, output }: Invocation<ClusterFlags>): Promise<void> {
  const checks = await Connections.during(flags, runChecks);
  const ok = checks.every((finding) => finding.ok);
  output.result(
    { ok, checks },
    table(checks.map((each) => [each.ok ? 'ok' : 'FAILED', each.check, each.message])).join('\n'),
  );
  if (!ok) process.exitCode = 1;
}
