export const MARKUP = `</pre></p><script>document.title='run'</script><img src="x" onerror="document.title='run'"> &amp; <b>`;

const at = (minutes) => new Date(Date.UTC(2026, 0, 5, 9) + minutes * 60_000).toISOString();
const during = (from, to) => ({ startedAt: at(from), endedAt: at(to) });
const STARTS = {
  holding: 0,
  checking: 0.01,
  draining: 0.05,
  working: 6,
  uncordoning: 41,
  'burning-in': 41.02,
  failed: 58,
};

/** A failed run with something in every part of its record. */
export const sampleRecord = (changes) => ({
  workflow: 'maintainNode',
  workflowId: 'maintainNode-worker-7-5f3a9c1e',
  node: 'worker-7',
  runId: '0198c2f4-7d1e-7a52-b6a1-3e9d41c07b88',
  by: 'ann@example.test',
  reason: 'Replace DIMM B2 and add crun',
  phase: 'failed',
  message: 'The job check of worker-7 failed. worker-7 stays held.',
  error: { type: 'BurnInFailed', message: 'The job check of worker-7 failed.' },
  phases: Object.entries(STARTS).map(([phase, minutes]) => ({ phase, startedAt: at(minutes) })),
  evicted: [{ pod: 'shop/web-6d4b7c9f5-x2k8p', reason: 'ReplicaSet web-6d4b7c9f5' }],
  skipped: [{ pod: 'kube-system/kube-proxy-9zq4d', reason: 'DaemonSet kube-proxy' }],
  waivers: [{ pod: 'shop/cache-0', uid: 'u', blocker: 'EmptyDir', by: 'bob', at: at(4), note: 'only a cache' }],
  steps: [
    { section: 'work', kind: 'manual', outcome: 'done', ...during(6, 37), message: 'Done by carol' },
    {
      section: 'work',
      kind: 'runtime',
      outcome: 'done',
      ...during(37, 41),
      message: 'Restarted containerd.',
      details: {
        files: ['/etc/containerd/conf.d/zz-haulout.toml'],
        restarted: true,
        warnings: [],
        differences: [
          '- runtimes.crun.options.BinaryName = "/opt/crun"',
          '+ runtimes.crun.options.BinaryName = "crun"',
        ],
      },
    },
  ],
  checks: [
    { section: 'burnIn', kind: 'ready', outcome: 'passed', ...during(41.02, 44), message: 'Ready for 2m.' },
    {
      section: 'burnIn',
      kind: 'job',
      outcome: 'failed',
      ...during(41.02, 58),
      message: 'It exited with code 1.',
      evidence: { exitCode: 1, log: `testing bank 0: ok\n${MARKUP}\n\u001b[2J${'f'.repeat(400)}\n` },
    },
    { section: 'burnIn', kind: 'signal', outcome: 'not-exercised', ...during(41.02, 58), message: 'It was stopped.' },
  ],
  notes: ["The node's cordon is someone else's, so it stays."],
  ...changes,
});
