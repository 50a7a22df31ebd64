import { tryValidate } from '../../core/base/input/validate.js';
import { pinToNode } from '../../core/checks/probe.js';
import { maintainInput, verifyInput } from '../../core/contract/inputs.js';
import { settingsSchema } from '../../core/contract/settings.js';
import { pendingCause } from '../../core/jobs/pending-cause.js';
import { resolvePlan } from '../../core/profile/plan.js';

const template = { spec: { containers: [{ name: 'a', image: 'i' }] } };

test.each([
  [{ burnIn: { namespace: 'tenant' } }, 'burnIn.namespace'],
  [{ burnIn: { podSecurity: 'privileged' } }, 'burnIn.podSecurity'],
  [{ burnIn: { checks: [{ job: { image: 'i', privileged: true } }] } }, 'burnIn.checks[0].job.privileged'],
  [{ afterRelease: [{ job: { template } }] }, 'afterRelease[0].job.template'],
])('%j is for profiles only', (sections, field) => {
  expect(tryValidate(settingsSchema, { profiles: { p: sections } })).toHaveProperty('data');
  const { problems } = tryValidate(maintainInput, { node: 'n', reason: 'r', ...sections });
  expect(problems).toContain(`${field}: may be set only in a profile`);
  expect(tryValidate(verifyInput, { node: 'n', ...sections })).toHaveProperty('problems');
});

test.each([
  [{ prometheus: { url: 'https://ann:secret@example.test' } }, 'no credentials'],
  [{ prometheus: { url: 'https://example.test', username: 'ann' } }, 'together'],
  [{ profiles: { p: { afterRelease: [{ job: {} }] } } }, 'image: is required'],
  [{ profiles: { p: { afterRelease: [{ job: { template, gpus: 1 } }] } } }, 'gpus: must go inside the template'],
  [{ profiles: { p: { afterRelease: [{ volume: { size: 'big' } }] } } }, 'must be a quantity'],
])('the settings %j are refused', (settings, problem) =>
  expect(tryValidate(settingsSchema, settings).problems).toContain(problem),
);

test('a runtime step adds a check of the default handler and of each that it leaves set', () => {
  const work = [{ runtime: { handlers: { a: {}, b: {}, c: {} } } }, { runtime: { handlers: { c: null } } }];
  const own = { runtimeClass: { name: 'b', startTimeout: '1m' } };
  expect(resolvePlan({}, {}, { work, burnIn: { checks: [own] } }).burnIn.checks).toEqual([
    { ready: {} },
    own,
    { runtimeClass: {} },
    { runtimeClass: { name: 'a' } },
  ]);
});

test("every alternative of a template's own affinity is pinned to the node", () => {
  const nodeSelectorTerms = ['a', 'b'].map((key) => ({ matchExpressions: [{ key, operator: 'Exists' }] }));
  const affinity = { nodeAffinity: { requiredDuringSchedulingIgnoredDuringExecution: { nodeSelectorTerms } } };
  const { spec } = pinToNode({ spec: { ...template.spec, affinity } }, { metadata: { name: 'n' } }, 'p', {});
  expect(spec.affinity.nodeAffinity.requiredDuringSchedulingIgnoredDuringExecution.nodeSelectorTerms).toMatchObject(
    nodeSelectorTerms.map((term) => ({ ...term, matchFields: [{ values: ['n'] }] })),
  );
});

describe('a Pending pod', () => {
  const warning = (reason, message, uid = 'pod') => ({ metadata: {}, involvedObject: { uid }, reason, message });
  const sandbox = warning('FailedCreatePodSandBox', 'exit status 1');
  const waiting = (reason) => ({ containerStatuses: [{ image: 'i', state: { waiting: { reason } } }] });
  const started = { conditions: [{ type: 'PodReadyToStartContainers', status: 'True' }] };

  test.each([
    ['with no warning', waiting('ContainerCreating'), [], undefined],
    ['with a failed sandbox', waiting('ContainerCreating'), [sandbox], 'SandboxFailed'],
    ['whose sandbox has come up since', started, [sandbox], undefined],
    ['whose image is the trouble by now', waiting('ImagePullBackOff'), [sandbox], 'ImageNotPulled'],
    ["beside another pod's warning", {}, [warning('FailedMount', 'no', 'other')], undefined],
    ['with a failed mount', {}, [warning('FailedMount', 'no')], 'VolumeNotMounted'],
  ])('%s', (_, status, warnings, cause) =>
    expect(pendingCause({ metadata: { uid: 'pod' }, spec: { nodeName: 'n' }, status }, warnings)?.cause).toBe(cause),
  );
});
