// The command lines of etcd, the API server, the controller manager and the scheduler.
import { LOOPBACK } from '../temporal/ports.js';
import { GATEWAY, SERVICE_RANGE } from './addresses.js';
import type { Layout } from './layout.js';
import { heartbeatOf, type Plan } from './plan.js';
import type { Service } from './service.js';

// Socket files in the sandbox's folder: a port would open etcd to every user of the machine.
const ETCD_CLIENTS = 'unix://etcd-clients:0';
const ETCD_PEERS = 'unix://etcd-peers:0';

function service(plan: Plan, name: keyof Plan['programs'], flags: Record<string, string | number | boolean>): Service {
  return { name, argv: [plan.programs[name], ...Object.entries(flags).map(([flag, value]) => `--${flag}=${value}`)] };
}

export function etcd(plan: Plan): Service {
  return {
    ...service(plan, 'etcd', {
      'data-dir': 'etcd',
      'listen-client-urls': ETCD_CLIENTS,
      'advertise-client-urls': ETCD_CLIENTS,
      'listen-peer-urls': ETCD_PEERS,
      'initial-advertise-peer-urls': ETCD_PEERS,
      'initial-cluster': `default=${ETCD_PEERS}`,
    }),
    // As variables, because a version that doesn't know one ignores it.
    env: {
      ...process.env,
      // With an old etcd, a watch that names no resourceVersion fails unless progress is reported often.
      ETCD_EXPERIMENTAL_WATCH_PROGRESS_NOTIFY_INTERVAL: '1s',
      ETCD_UNSAFE_NO_FSYNC: 'true',
      ETCD_UNSUPPORTED_ARCH: process.arch,
    },
  };
}

export function apiServer(layout: Layout, plan: Plan): Service {
  const { certFile, keyFile } = layout.tls;
  // With real nodes, every address is one of the sandbox's own network.
  const network: Record<string, string> = plan.machines
    ? { 'bind-address': '0.0.0.0', 'advertise-address': GATEWAY }
    : { 'bind-address': LOOPBACK, 'advertise-address': LOOPBACK, 'endpoint-reconciler-type': 'none' };
  return service(plan, 'kube-apiserver', {
    ...network,
    ...(plan.audit && {
      'audit-policy-file': layout.auditPolicy,
      'audit-log-path': layout.log('audit'),
      // In megabytes. It is never to be rotated.
      'audit-log-maxsize': 100_000,
    }),
    'secure-port': plan.apiPort,
    'etcd-servers': ETCD_CLIENTS,
    'service-cluster-ip-range': SERVICE_RANGE,
    'tls-cert-file': certFile,
    'tls-private-key-file': keyFile,
    'token-auth-file': layout.tokens,
    'authorization-mode': 'Node,RBAC',
    'enable-admission-plugins': 'NodeRestriction',
    'allow-privileged': true,
    'service-account-issuer': 'https://kubernetes.default.svc',
    'service-account-key-file': certFile,
    'service-account-signing-key-file': keyFile,
    'kubelet-client-certificate': certFile,
    'kubelet-client-key': keyFile,
    'kubelet-preferred-address-types': 'InternalIP',
  });
}

export function controllers(layout: Layout, plan: Plan): Service[] {
  const common = {
    kubeconfig: layout.kubeconfig,
    'leader-elect': false,
    'secure-port': 0,
    // At the default of 20 requests a second, a thousand new nodes would wait minutes to lose their first taint.
    'kube-api-qps': 200,
    'kube-api-burst': 400,
  };
  return [
    service(plan, 'kube-controller-manager', {
      ...common,
      'node-monitor-grace-period': `${heartbeatOf(plan).grace}s`,
      'root-ca-file': layout.tls.certFile,
      'flex-volume-plugin-dir': layout.path('volume-plugins'),
    }),
    service(plan, 'kube-scheduler', common),
  ];
}

/** Logs the writes with which a run could disturb a cluster. */
export const AUDIT_POLICY = {
  apiVersion: 'audit.k8s.io/v1',
  kind: 'Policy',
  omitStages: ['RequestReceived'],
  omitManagedFields: true,
  rules: [
    {
      level: 'RequestResponse',
      verbs: ['create', 'update', 'patch', 'delete'],
      resources: [
        { group: '', resources: ['nodes', 'nodes/status', 'pods', 'pods/status', 'pods/eviction'] },
        { group: 'batch', resources: ['jobs', 'jobs/status'] },
        { group: 'apps', resources: ['deployments'] },
      ],
    },
  ],
};
