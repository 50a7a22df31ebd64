import { parseSetting } from '../../core/isolation/secret.js';

test.each([
  ['10.244.0.0/16', ['10.244.0.0/16']],
  ['10.245.0.0/16,10.244.0.0/16,10.245.0.0/16', ['10.244.0.0/16', '10.245.0.0/16']],
  ['\ufeff 10.244.0.0/16 ,\r\n\t10.245.0.0/16,\r\n', ['10.244.0.0/16', '10.245.0.0/16']],
  ['10.244.1.0/24 10.244.0.0/16', ['10.244.0.0/16', '10.244.1.0/24']],
  ['FD00:0010:0:0::/64,fd00:10::/64,10.0.0.1/32', ['10.0.0.1/32', 'fd00:10::/64']],
])('%j enables it', (value, podCidrs) => {
  expect(parseSetting(value)).toEqual({ state: 'enabled', podCidrs });
});

test.each(['', ' ', '\r\n', '\ufeff\n'])('%j is blank', (value) => {
  expect(parseSetting(value).state).toBe('disabled');
});

test('a missing key is not a blank one', () => {
  expect(parseSetting(undefined).state).toBe('unset');
});

test.each([
  [',', 'names no CIDR'],
  ['10.244.0.0', '10.244.0.0 is not a CIDR'],
  ['10.244.0.0/33', 'is not a CIDR'],
  ['010.244.0.0/16', 'is not a CIDR'],
  ['10.244/16', 'is not a CIDR'],
  ['fe80::%eth0/64', 'is not a CIDR'],
  ['"10.244.0.0/16"', 'entry 1 is not a CIDR'],
  ['10.244.0.0/16,10.245.0.0/1', 'its network is 0.0.0.0/1'],
  ['fd00::1/64', 'its network is fd00::/64'],
  ['0.0.0.0/0', 'every address'],
  ['::/0', 'every address'],
  ['::ffff:a00:0/104', 'write it as IPv4'],
  ['10.0.0.0/8,'.repeat(201), 'more than 200'],
])('case %# is invalid', (value, problem) => {
  expect(parseSetting(value)).toEqual({ state: 'invalid', podCidrs: [], problem: expect.stringContaining(problem) });
});

test.each(['hunter2', 'deadbeef0123', '12345678'])('a secret pasted by mistake, %s, is not repeated', (value) => {
  expect(parseSetting(value).problem).not.toContain(value);
});
