import { tryValidate } from '../../core/base/input/validate.js';
import { resolveCommand } from '../../core/commands/resolve.js';
import { commandsSchema } from '../../core/commands/settings.js';

const params = { x: {} };
const url = 'https://bmc.example.test';

test.each([
  [{}, 'exactly one of'],
  [{ host: { argv: ['echo', '{{y}}'] }, params }, '{{y}} is not in its params'],
  [{ host: { argv: ['{{x}}'] }, params }, 'would run as code'],
  [{ host: { argv: ['sudo', '/bin/bash', '-e', '-lc', 'echo {{x}}'] }, params }, 'would run as code'],
  [{ http: { url: 'https://{{x}}/reset' }, params }, 'picks the host'],
  [{ http: { url: 'https://root:FAKE@bmc.example.test' } }, 'no user or password'],
  [{ http: { url, headers: { Authorization: 'FAKE' } } }, 'must come from a Secret'],
  [{ http: { url, credentials: 'root:FAKE' } }, 'must be {secret: NAME}'],
  [{ http: { url }, timeout: '1h' }, 'at most 4m'],
  [{ http: { url }, params: { x: { pattern: 'a)|(b' } } }, 'regular expression'],
  [{ http: { url }, params: { x: { pattern: 'a)|(b', default: 'a' } } }, 'regular expression'],
  [{ http: { url }, params: { x: { values: ['a'], default: 'b' } } }, 'the default of x'],
])('the settings refuse %j', (command, problem) => {
  const { problems } = tryValidate(commandsSchema, { command });
  expect(problems).toContain(problem);
  expect(problems).not.toContain('FAKE');
});

test.each([
  [{}, undefined, 'is required'],
  [{}, '--force', 'must not start with'],
  [{}, '..', 'must not be "."'],
  [{ pattern: 'a|b' }, 'ab', 'must match'],
  [{ values: ['On'] }, 'Off', 'must be one of On'],
])('the param %j refuses %j', (x, value, problem) => {
  const commands = commandsSchema.parse({ call: { http: { url: `${url}/{{x}}` }, params: { x } } });
  const { problems } = resolveCommand({ commands, node: 'n', params: { x: value } }, { name: 'call' });
  expect(problems).toEqual([expect.stringContaining(problem)]);
});

test("a step's value beats the run's, which beats the default", () => {
  const declared = { a: { default: '0' }, b: { default: '0' }, c: { default: '0' } };
  const commands = commandsSchema.parse({ go: { host: { argv: ['echo', '{{a}}{{b}}{{c}}'] }, params: declared } });
  const scope = { commands, node: 'n', params: { a: '1', b: '1' } };
  expect(resolveCommand(scope, { name: 'go', params: { a: '2' } }).command.host.argv).toEqual(['echo', '210']);
});
