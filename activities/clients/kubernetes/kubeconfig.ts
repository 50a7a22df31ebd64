import { existsSync, readFileSync } from 'node:fs';
import { homedir } from 'node:os';
import { delimiter, dirname, join, resolve } from 'node:path';
import { parse } from 'yaml';
import { HauloutError, messageOf } from '../../../core/base/errors.js';
import { decodeText } from '../../../core/base/input/decode.js';
import { KubeConfig } from './client-node.js';

export interface KubeconfigChoice {
  /** A file, or a list as in KUBECONFIG. Default: KUBECONFIG, else ~/.kube/config, else the pod's service account. */
  kubeconfig?: string;
  /** Default: the current context. */
  context?: string;
}

interface KubeconfigFile {
  users?: { user?: { tokenFile?: string; token?: string } }[] | null;
}

function readKubeconfigFile(path: string): KubeConfig {
  const config = new KubeConfig();
  try {
    const file = (parse(decodeText(readFileSync(path), path), { prettyErrors: false }) ?? {}) as KubeconfigFile;
    for (const { user } of file.users ?? []) {
      // client-node does not know kubectl's spelling of this key.
      if (user?.tokenFile) user.token = readFileSync(resolve(dirname(path), user.tokenFile), 'utf8').trim();
    }
    config.loadFromString(JSON.stringify(file));
  } catch (error) {
    throw new HauloutError('BadKubeconfig', `The kubeconfig ${path} cannot be read: ${messageOf(error)}`);
  }
  config.makePathsAbsolute(dirname(resolve(path)));
  return config;
}

/** Merges as kubectl does: the first file to set a thing wins. client-node would take the last file's context. */
function merge(files: KubeConfig[]): KubeConfig {
  const config = new KubeConfig();
  config.loadFromOptions({
    clusters: files.flatMap((file) => file.clusters),
    users: files.flatMap((file) => file.users),
    contexts: files.flatMap((file) => file.contexts),
    currentContext: files.find((file) => file.currentContext)?.currentContext ?? '',
  });
  return config;
}

function locate(named: string | undefined): KubeConfig {
  if (named) {
    const files = named.split(delimiter).filter((path) => existsSync(path));
    if (files.length === 0) throw new HauloutError('BadKubeconfig', `The kubeconfig ${named} does not exist.`);
    return merge(files.map(readKubeconfigFile));
  }
  const usual = join(homedir(), '.kube', 'config');
  if (existsSync(usual)) return readKubeconfigFile(usual);
  if (!process.env.KUBERNETES_SERVICE_HOST) {
    throw new HauloutError('NoKubeconfig', `There is no kubeconfig: KUBECONFIG is not set and ${usual} is missing.`);
  }
  const config = new KubeConfig();
  config.loadFromCluster();
  return config;
}

/** Loads the kubeconfig that kubectl would use, and checks that its context names a cluster. */
export function loadKubeconfig({ kubeconfig = process.env.KUBECONFIG, context }: KubeconfigChoice): KubeConfig {
  const config = locate(kubeconfig);
  if (context) config.setCurrentContext(context);
  if (config.getCurrentCluster()) return config;
  const known = config.contexts.map(({ name }) => name).join(', ') || 'none';
  const problem = config.currentContext ? `no cluster for the context ${config.currentContext}` : 'no current context';
  throw new HauloutError('BadKubeconfig', `The kubeconfig has ${problem}. Its contexts: ${known}.`);
}
