import fc from 'fast-check';
import { NOT_RUN, readCommand } from '../../infra/sandbox/simulated/script.js';

const sh = (source) => ['sh', '-c', source];

test.each([
  [[], Infinity, 0, []],
  [['true'], 0, 0, []],
  [['/bin/false'], 0, 1, []],
  [['sleep', '2m'], 120, 0, []],
  [['sleep', 'infinity'], Infinity, 0, []],
  [['echo', '$HOME; exit 1'], 0, 0, ['$HOME; exit 1']],
  [sh('echo start; sleep 0.5; echo "bad  DIMM" >&2; exit 3'), 0.5, 3, ['start', 'bad  DIMM']],
  [sh('false && echo no || echo yes'), 0, 0, ['yes']],
  [sh('true || exit 4; false'), 0, 1, []],
  [sh("echo 'a && b'\nexit 257\necho never"), 0, 1, ['a && b']],
  [sh('true &&\n  false\n'), 0, 1, []],
  [sh('false; exit'), 0, 1, []],
  [sh('exit 2; stress'), 0, 2, []],
  [['/bin/sh', '-ec', 'false || true; false; echo never'], 0, 1, []],
])('%j takes %d s and exits with %d', (argv, seconds, exitCode, lines) => {
  const script = readCommand(argv);
  expect(script).toMatchObject({ seconds, exitCode, understood: true });
  expect(script.output.map(({ line }) => line)).toEqual(lines);
});

test.each([
  [['stress', '--timeout', '600']],
  [['sleep', 'soon']],
  [sh('sleep 5; stress; exit 1')],
  [sh('echo $HOME')],
  [sh('echo x > /etc/passwd')],
  [sh('false | true')],
  [sh('sleep 1 &')],
  [sh('echo "open')],
])('%j is not understood, and says so', (argv) => {
  const output = [{ second: 0, line: NOT_RUN }];
  expect(readCommand(argv)).toEqual({ seconds: 0, exitCode: 0, output, understood: false });
});

test('any text gives a duration and an exit code', () => {
  const piece = fc.oneof(fc.constantFrom('sleep ', 'exit ', 'echo ', ';', '&&', '"', '9'.repeat(400)), fc.string());
  fc.assert(
    fc.property(fc.array(piece), (pieces) => {
      const { seconds, exitCode } = readCommand(sh(pieces.join('')));
      expect(seconds).toBeGreaterThanOrEqual(0);
      expect(exitCode).toBeLessThan(256);
    }),
  );
});
