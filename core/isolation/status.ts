// The state of the isolation, as data and in words.
import type { Blocker } from '../run/blockers.js';
import { blockerLines } from '../run/describe.js';
import { codeSpan } from '../text/escape.js';
import { POLICY_NAME } from './policy.js';
import type { Setting } from './setting.js';

/** The setting, and how the cluster compares with it. */
export interface Survey extends Setting {
  /** `namespace/name` of the Secret. */
  secret: string;
  label: string;
  /** How many namespaces are to have the policy while it is enabled. */
  namespaces: number;
  /** How many policies are ours. */
  policies: number;
  /** How many namespaces still need a write. */
  pending: number;
  /** The namespaces where someone else's policy has our name. */
  foreign: string[];
}

/** The answer to the reconciler's `status` query. The survey is missing until it has first looked. */
export interface IsolationStatus extends Partial<Survey> {
  cluster?: string;
  /** When the survey was made. */
  at?: string;
  blockers: Blocker[];
}

/** What is wrong, whether or not a reconciler runs. */
export function surveyBlockers({ state, problem, secret, policies, foreign }: Survey): Blocker[] {
  // With no policy in place, a missing key is only a cluster that has not opted in.
  const unusable = problem !== undefined && (state !== 'unset' || policies > 0);
  const setting = {
    ...{ type: 'SettingUnusable', object: secret, message: problem ?? '', needsDecision: true },
    fix:
      state === 'unreadable'
        ? 'Grant list and watch on that Secret. A worker that lacks them changes no policy.'
        : 'No policy is made, repaired or removed meanwhile. Correct the Secret, or enable or disable the isolation.',
  };
  const theirs = foreign.map((namespace) => ({
    ...{ type: 'ForeignPolicy', object: `${namespace}/${POLICY_NAME}`, needsDecision: true },
    message: "it is not Haulout's, so it is left alone",
    fix: 'To have Haulout isolate that namespace, delete the policy or give it another name.',
  }));
  return [...(unusable ? [setting] : []), ...theirs];
}

export function describeSurvey(survey: Survey, quote: (text: string) => string): string {
  const { state, podCidrs, label, secret, policies, namespaces, pending } = survey;
  const left = pending > 0 ? ` Still to be written: ${pending}.` : '';
  if (state === 'enabled') {
    return (
      `Isolation is enabled for pods labelled ${quote(label)}, with the pod CIDRs ${quote(podCidrs.join(', '))}. ` +
      `Namespaces with Haulout's policy: ${policies} of ${namespaces}.${left}`
    );
  }
  const how = state === 'disabled' ? 'Isolation is disabled' : `The isolation setting in ${quote(secret)} is ${state}`;
  return `${how}. Namespaces with Haulout's policy: ${policies}.${left}`;
}

export const hasSurvey = (status: IsolationStatus): status is IsolationStatus & Survey => status.state !== undefined;

/** The reconciler's current details in the Temporal UI. */
export function isolationDetails(status: IsolationStatus): string {
  const blockers = blockerLines(status.blockers, { quote: codeSpan, allow: () => '' });
  return [
    hasSurvey(status)
      ? `As of ${status.at ?? ''}: ${describeSurvey(status, codeSpan)}`
      : 'The cluster is not read yet.',
    ...(blockers.length > 0 ? ['**Blockers**', blockers.join('\n')] : []),
  ].join('\n\n');
}
