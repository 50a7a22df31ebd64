import { mkdirSync, mkdtempSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { dirname, join, relative } from 'node:path';
import { planCgroups } from '../../infra/sandbox/real/cgroups.js';

function parentsPlanned(files, membership) {
  const root = mkdtempSync(join(tmpdir(), 'haulout-cgroups-'));
  try {
    for (const [path, content] of Object.entries(files)) {
      mkdirSync(dirname(join(root, path)), { recursive: true });
      writeFileSync(join(root, path), content);
    }
    return planCgroups('/home', membership, root).map(({ path }) => relative(root, dirname(path)));
  } finally {
    rmSync(root, { recursive: true });
  }
}

test("v1: below the caller's own cgroup in each mounted hierarchy, or at its root where that is all there is", () => {
  const files = { 'memory/job/tasks': '', 'cpu,cpuacct/tasks': '', 'systemd/tasks': '' };
  const membership = '4:memory:/job\n3:cpu,cpuacct:/docker/1\n2:rdma:/\n1:name=systemd:/\n0::/\n';
  expect(parentsPlanned(files, membership)).toEqual([join('memory', 'job'), 'cpu,cpuacct', 'systemd']);
});

test('v2: below the nearest cgroup that hands down the controllers', () => {
  const files = {
    'cgroup.controllers': '',
    'cgroup.subtree_control': 'cpuset cpu io memory pids\n',
    'user.slice/cgroup.subtree_control': 'cpu memory pids\n',
    'user.slice/me.slice/cgroup.subtree_control': 'cpuset memory pids\n',
    'user.slice/me.slice/session.scope/cgroup.subtree_control': '',
  };
  expect(parentsPlanned(files, '0::/user.slice/me.slice/session.scope\n')).toEqual(['user.slice']);
});

test.each([
  ['v2 in a container', { 'cgroup.controllers': '', 'cgroup.subtree_control': '' }, /hands down cpu, memory, pids/],
  ['no cgroups', {}, /neither cgroup v2 nor v1/],
])('%s: the reason why nodes cannot be real', (_, files, reason) => {
  expect(() => parentsPlanned(files, '0::/\n')).toThrow(reason);
});
