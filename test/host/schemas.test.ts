import { tryValidate } from '../../core/base/input/validate.js';
import { registryFilesSchema, registrySchema } from '../../core/containerd/registry-schema.js';
import { runtimeSchema } from '../../core/containerd/runtime-schema.js';
import { registryCall } from '../../core/host/call.js';

const type = 'io.containerd.runc.v2';

test.each([
  [{ runc: { type } }, 'reserved'],
  [{ untrusted: null }, 'reserved'],
  [{ 'a.b': { type } }, 'lower-case'],
  [{ 'a\n': { type } }, 'lower-case'],
  [JSON.parse('{"__proto__": {"type": "a.b"}}'), 'not a valid key'],
  [{ a: { type: 'runc' } }, 'runtime type'],
  [{ a: { type, binary: 'crun' } }, 'absolute path'],
  [{ a: { type, binary: '/a\nb' } }, 'control characters'],
  [{ a: { type, options: { SystemdCGroup: true } } }, 'did you mean "SystemdCgroup"'],
  [{ a: { type, options: { SystemdCgroup: 'true' } } }, 'must be a boolean'],
  [{ a: { type, binary: '/a', options: { BinaryName: '/b' } } }, 'already given'],
  [{ a: { type, overhead: { memory: '1 GB' } } }, 'overhead.memory'],
])('the handlers %j are refused: %s', (handlers, problem) => {
  expect(tryValidate(runtimeSchema, { handlers }).problems).toContain(problem);
});

test.each([
  { '../etc': ['https://a.test'] },
  { 'a.test': [] },
  { 'a.test': ['https://b.test', { url: 'https://b.test' }] },
  { 'a.test': ['https://me:hunter2@b.test'] },
  { 'a.test': [{ url: 'https://b.test', credentials: 'me:hunter2' }] },
  { 'a.test': [{ url: 'https://b.test', credentials: { username: 'me', password: 'hunter2' } }] },
  { 'a.test': [{ url: 'https://b.test', ca: { secret: '../hunter2' } }] },
])('the mirrors %j are refused, and no password is repeated', (mirrors) => {
  for (const schema of [registrySchema, registryFilesSchema]) {
    expect(tryValidate(schema, { mirrors })).toEqual({ problems: expect.not.stringContaining('hunter2') });
  }
});

test('a workflow cannot name a file, and its Secrets become files of the pod', () => {
  const url = 'https://b.test';
  expect(registrySchema.safeParse({ mirrors: { a: [{ url, ca: { file: '/etc/shadow' } }] } }).success).toBe(false);
  const mirrors = { a: [{ url, ca: { secret: 'tls' }, client: { secret: 'tls' } }], b: url, c: null };
  const { request, secrets } = registryCall(registrySchema.parse({ mirrors }));
  expect(secrets).toEqual(['tls']);
  expect(registryFilesSchema.parse(request.registry).mirrors).toEqual({
    a: [
      {
        url,
        ca: { file: '/secrets/tls/ca.crt' },
        client: { certFile: '/secrets/tls/tls.crt', keyFile: '/secrets/tls/tls.key' },
      },
    ],
    b: [{ url }],
    c: null,
  });
});
