import { parseAllDocuments, stringify } from 'yaml';
import { packagePath } from '../../activities/clients/files/package.js';
import { ensurePrograms } from '../../infra/programs/index.js';
import { launch } from './command.js';

export const CHART = packagePath('infra/helm');

/** Runs real Helm, with `values` on its standard input. It keeps its own files in `folder`. */
export async function helm(folder, args, { values, env } = {}) {
  const programs = await ensurePrograms(['helm']);
  const own = { HELM_CACHE_HOME: folder, HELM_CONFIG_HOME: folder, HELM_DATA_HOME: folder, KUBECACHEDIR: folder };
  const input = typeof values === 'string' ? values : values && stringify(values);
  return launch(programs.helm, [...args, ...(values ? ['--values', '-'] : [])], { env: { ...own, ...env }, input })
    .ended;
}

/** The objects that the chart makes of these values. */
export async function render(folder, values) {
  const args = ['template', 'haulout', CHART, '--namespace', 'ops', '--kube-version', '1.29.0'];
  const { code, stdout, stderr } = await helm(folder, args, { values });
  if (code !== 0) throw new Error(stderr);
  return parseAllDocuments(stdout).flatMap((document) => document.toJS() ?? []);
}
