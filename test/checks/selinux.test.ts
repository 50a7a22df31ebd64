import { addReading, readSelinux, selinuxResult } from '../../core/checks/selinux.js';

const kubelet = (startedAt, counts = {}) =>
  [
    '# TYPE process_start_time_seconds gauge',
    `process_start_time_seconds ${startedAt.toExponential()}`,
    ...Object.entries(counts).flatMap(([key, value]) => {
      const [metric, mode] = key.split(' ');
      const name = `volume_manager_selinux_${metric}_total`;
      const plugin = metric.startsWith('volume') ? ',volume_plugin="kubernetes.io/csi/disk.example.test"' : '';
      return [
        `# HELP ${name} [ALPHA] A count.`,
        `# TYPE ${name} gauge`,
        `${name}{access_mode="${mode}"${plugin}} ${value}`,
      ];
    }),
  ].join('\n');
const compare = (first, ...later) =>
  selinuxResult(later.map(readSelinux).reduce(addReading, { last: readSelinux(first), added: [], restarts: 0 }));

const admitted = 'volumes_admitted RWO';
const error = 'container_errors RWO';
const T = 1_700_000_000;
const LATER = 1_700_000_060;

test.each([
  ['no SELinux', [kubelet(T), kubelet(T)], 'not-exercised'],
  ['no new volume', [kubelet(T, { [admitted]: 3 }), kubelet(T + 1, { [admitted]: 3 })], 'not-exercised'],
  ['only old errors', [kubelet(T, { [error]: 2 }), kubelet(T, { [error]: 2, [admitted]: 1 })], 'passed'],
  ['a new error', [kubelet(T, { [error]: 2 }), kubelet(T, { [error]: 3, [admitted]: 1 })], 'failed'],
  ['as many errors again after a restart', [kubelet(T, { [error]: 2 }), kubelet(LATER, { [error]: 2 })], 'failed'],
  ['fewer volumes after a restart', [kubelet(T, { [admitted]: 9 }), kubelet(T, { [admitted]: 1 })], 'passed'],
  ['a volume that a restart forgot', [kubelet(T), kubelet(T, { [admitted]: 1 }), kubelet(LATER)], 'passed'],
])('%s', (_, readings, outcome) => expect(compare(...readings).outcome).toBe(outcome));

test('warnings pass, and are reported by access mode and plugin with their feature gate', () => {
  const counts = { [admitted]: 1, 'volume_context_mismatch_warnings RWX': 2, 'pod_context_mismatch_warnings RWOP': 1 };
  expect(compare(kubelet(T), kubelet(T, counts))).toMatchObject({
    outcome: 'passed',
    message: expect.stringContaining('New warnings: 2 volume_context_mismatch_warnings (RWX'),
    evidence: {
      warnings: [
        { accessMode: 'RWX', plugin: 'kubernetes.io/csi/disk.example.test', featureGate: 'SELinuxMount' },
        { accessMode: 'RWOP', featureGate: 'SELinuxMountReadWriteOncePod' },
      ],
    },
  });
});
