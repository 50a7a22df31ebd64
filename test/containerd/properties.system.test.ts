import fc from 'fast-check';
import { runtimeSchema } from '../../core/containerd/runtime-schema.js';
import { applying, describeOnHost, VERSIONS, withHost } from '../support/host/host.js';

const AWKWARD = [
  '"',
  "'",
  "'''",
  '"""',
  '\\',
  '\\u0041',
  '\\n',
  '\n',
  '\t',
  '#',
  '=',
  '.',
  '[',
  ']',
  ' ',
  '$(x)',
  '%s',
  'é',
  '\u2028',
  '\uFEFF',
  '😀',
  '\ud800',
  'true',
  '1979-05-27',
];
const piece = fc.oneof(
  fc.constantFrom(...AWKWARD),
  fc.string({ maxLength: 3 }),
  fc.string({ unit: 'binary', maxLength: 1 }),
);
const text = fc.array(piece, { maxLength: 4 }).map((pieces) => pieces.join(''));
const mostly = (usual) => fc.oneof({ weight: 6, arbitrary: usual }, { weight: 1, arbitrary: text });
const word = fc.oneof(
  fc.stringMatching(/^[a-z0-9-]{1,6}$/),
  fc.constantFrom('constructor', 'true', 'inf', '1e3', '007', 'options', 'imports'),
);
const handlers = fc.record({
  name: mostly(word),
  file: text.map((name) => `x${name.replaceAll('/', '')}`),
  option: mostly(word),
  value: fc.oneof(text, text, fc.boolean(), fc.integer(), fc.array(text, { maxLength: 2 })),
});

for (const version of VERSIONS) {
  describeOnHost(`any name, path or option on containerd ${version}`, () => {
    let host;
    withHost(version, (started) => (host = started));

    test('is refused, or is read back by CRI as the same text', async () => {
      const valid = fc
        .sample(handlers, { seed: 20 + VERSIONS.indexOf(version), numRuns: 600 })
        .map(({ name, file, option, value }, index) => [
          name,
          { type: 'io.example.shim.v1', binary: `/run/bin/${index}/${file}`, options: { [option]: value } },
        ])
        .filter(([name, handler]) => runtimeSchema.safeParse({ handlers: { [name]: handler } }).success);
      for (const [, { binary }] of valid) host.write(binary, '', 0o755);

      // One restart tries a whole batch, and a batch that is refused is halved.
      let loaded = 0;
      async function attempt(batch) {
        await host.reset();
        const { error } = await host.request(applying(Object.fromEntries(batch)));
        if (error) {
          expect(error.message).toMatch(/Nothing was changed\.$/);
          if (batch.length > 1)
            for (const half of [batch.slice(0, batch.length / 2), batch.slice(batch.length / 2)]) await attempt(half);
          return;
        }
        const runtimes = await host.runtimes();
        for (const [name, { binary, options }] of batch) {
          expect([runtimes[name].runtimePath, runtimes[name].options]).toEqual([binary, options]);
        }
        loaded += batch.length;
      }
      await attempt([...new Map(valid)]);
      expect(loaded).toBeGreaterThan(30);
    });
  });
}
