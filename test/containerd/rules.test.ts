import { differences } from '../../core/containerd/difference.js';
import { matchesGlob } from '../../core/containerd/glob.js';
import { renderHosts } from '../../core/containerd/hosts-file.js';
import { mirrorRoot } from '../../core/containerd/mirror-root.js';
import { globsBesideFile, parseRelease } from '../../core/containerd/release.js';
import { parseToml, writeToml } from '../../core/containerd/toml.js';

test.each([
  ['*.toml', '.hidden.toml', true],
  ['*.toml', 'a.toml~', false],
  ['*.toml', 'a/b.toml', false],
  ['[0-9]?-*.toml', '10-a.toml', true],
  ['[^0-9]*', '10-a.toml', false],
  ['a+\\**', 'a+*b', true],
  ['[z-a]*', 'b', false],
])('the glob %s on %s: %s', (pattern, name, matches) => {
  expect(matchesGlob(pattern, name)).toBe(matches);
});

test.each([
  ['containerd github.com/containerd/containerd 1.6.20~ds1 1.6.20~ds1-1', false],
  ['containerd containerd.io 1.6.33 d2d58213', true],
  ['containerd github.com/k3s-io/containerd v1.7.15-k3s1', false],
  ['containerd github.com/containerd/containerd/v2 v2.0.0 207ad711', true],
])('%s resolves a glob beside its file: %s', (output, beside) => {
  expect(globsBesideFile(parseRelease(output))).toBe(beside);
});

test('a copy keeps integers and floats apart', () => {
  const text = 'a = 1\nb = 1.0\nc = 9223372036854775807\n';
  expect(writeToml(parseToml(text).table)).toBe(text);
});

test('a difference shows that a secret changed, but not the secret', () => {
  const config = (secret) => ({ auth: { password: secret }, endpoint: [`https://me:${secret}@a.test`], same: 1n });
  const lines = differences(config('hunter2'), config('hunter3'));
  expect(lines).toHaveLength(4);
  expect(lines.join()).not.toContain('hunter');
});

test("mirrors keep their order, and the origin keeps the folder's certificates", () => {
  const files = renderHosts([{ url: 'https://z.test' }, { url: 'https://a.test' }], ['ca.crt', 'me.cert', 'me.key']);
  const { table } = parseToml(files.get('hosts.toml'));
  expect(table).toMatchObject({ ca: ['ca.crt'], client: [['me.cert', 'me.key']] });
  expect(Object.keys(table.host)).toEqual(['https://z.test', 'https://a.test']);
});

test.each([
  [[1, 7, 0], '', '/etc/containerd/certs.d', false],
  [[1, 7, 0], '/a:/b', '/a', true],
  [[2, 2, 0], '/a:/b', '/a', false],
  [[2, 2, 0], '/a', '/a', true],
])('on %j, config_path "%s" puts mirrors in %s; already configured: %s', (release, path, folder, configured) => {
  const effective = { version: 2n, plugins: { 'io.containerd.grpc.v1.cri': { registry: { config_path: path } } } };
  const snapshot = { release, effective, saved: {}, mainPath: '/etc/containerd/config.toml' };
  expect(mirrorRoot(snapshot)).toMatchObject({ folder, configured });
});
