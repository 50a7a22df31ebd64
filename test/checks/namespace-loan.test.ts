import fc from 'fast-check';
import { borrowersOf, lendTo, POD_SECURITY_LEVELS } from '../../core/checks/namespace-loan.js';

const ENFORCE = 'pod-security.kubernetes.io/enforce';
const merged = (old, patch) =>
  Object.fromEntries(Object.entries({ ...old, ...patch }).filter(([, value]) => value !== null));
const patched = ({ metadata }, { metadata: { labels, annotations } }) => ({
  metadata: { labels: merged(metadata.labels, labels), annotations: merged(metadata.annotations, annotations) },
});
const labelled = (level, namespace = { metadata: {} }) =>
  patched(namespace, { metadata: { labels: { [ENFORCE]: level } } });
const join = (namespace, runId, level) => {
  const borrower = { run: { temporal: 't', workflowId: 'w', runId }, labels: {}, level };
  return patched(namespace, lendTo(namespace, [...borrowersOf(namespace), borrower], true));
};
const leave = (namespace, runId) =>
  patched(
    namespace,
    lendTo(
      namespace,
      borrowersOf(namespace).filter(({ run }) => run.runId !== runId),
      false,
    ),
  );
const levelOf = (namespace) => namespace.metadata.labels[ENFORCE];

test('in whatever order runs come and go, each has its level and the namespace ends as it began', () => {
  const moves = fc.array(fc.tuple(fc.constantFrom('a', 'b', 'c'), fc.constantFrom(...POD_SECURITY_LEVELS)));
  fc.assert(
    fc.property(fc.constantFrom(null, '', ...POD_SECURITY_LEVELS), moves, (earlier, list) => {
      let namespace = labelled(earlier);
      for (const [runId, level] of list) {
        const borrows = borrowersOf(namespace).some(({ run }) => run.runId === runId);
        namespace = borrows ? leave(namespace, runId) : join(namespace, runId, level);
        const granted = Math.max(POD_SECURITY_LEVELS.indexOf(levelOf(namespace)), 0);
        for (const each of borrowersOf(namespace))
          expect(granted).toBeGreaterThanOrEqual(POD_SECURITY_LEVELS.indexOf(each.level));
      }
      expect(['a', 'b', 'c'].reduce((left, runId) => leave(left, runId), namespace)).toEqual(labelled(earlier));
    }),
  );
});

test('a loan never makes a label stricter', () =>
  expect(levelOf(join(labelled('privileged'), 'a', 'baseline'))).toBe('privileged'));

test.each(['baseline', null])('a label that someone set to %s meanwhile stays', (theirs) => {
  const shared = join(join(labelled('restricted'), 'a', 'privileged'), 'b', 'privileged');
  const once = leave(labelled(theirs, shared), 'a');
  expect(levelOf(once)).toBe(theirs ?? undefined);
  expect(leave(once, 'b')).toEqual(labelled(theirs));
});
