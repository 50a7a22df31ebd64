import { atLeast } from '../../infra/programs/inspect.js';
import { publishedDigest } from '../../infra/programs/sources/download.js';

const ours = 'a'.repeat(64);
const other = 'b'.repeat(64);

test.each([
  ['a lone digest, as Kubernetes publishes', ours, ours],
  ['a list, as Temporal and etcd publish', `${other}  tool.zip\n${ours}  tool.tgz\n`, ours],
  ['a signed list, as runc publishes', `-----BEGIN PGP SIGNED MESSAGE-----\n\n${ours}  tool.tgz\n-----BEGIN`, ours],
  ['binary mode, a folder, capitals and CRLF', `${ours.toUpperCase()} *./out/tool.tgz\r\n`, ours],
  ['only names that resemble ours', `${other}  tool.tgz.sig\n${other}  my-tool.tgz\n`, undefined],
  ['an error page', '<html>Not found</html>', undefined],
  ['nothing', '', undefined],
])('the digest in %s', (_, checksums, expected) => {
  expect(publishedDigest(checksums, 'tool.tgz')).toBe(expected);
});

test.each([
  ['1.30', '1.30', true],
  ['1.100', '1.30', true],
  ['2.0', '1.30', true],
  ['1.4', '1.30', false],
  [undefined, '1.30', false],
])('version %s is at least %s: %s', (version, oldest, expected) => {
  expect(atLeast(version, oldest)).toBe(expected);
});
