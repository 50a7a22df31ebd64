// Label selectors, both as API objects and as text in kubectl's syntax.
import type { V1LabelSelector, V1NodeSelector, V1NodeSelectorRequirement } from '@kubernetes/client-node';
import { ownValue } from '../object.js';
import type { KubeNode, Wire } from './objects.js';

type Labels = Record<string, string> | undefined;
type Requirement = Wire<V1NodeSelectorRequirement>;

function meets(labels: Labels, { key, operator, values = [] }: Requirement): boolean {
  const value = ownValue(labels, key);
  switch (operator) {
    case 'In':
      return value !== undefined && values.includes(value);
    case 'NotIn':
      return value === undefined || !values.includes(value);
    case 'Exists':
      return value !== undefined;
    case 'DoesNotExist':
      return value === undefined;
    case 'Gt':
      return parseInt(value ?? '', 10) > Number(values[0]);
    case 'Lt':
      return parseInt(value ?? '', 10) < Number(values[0]);
    default:
      return false;
  }
}

/** Whether a selector matches these labels. As in the API, a missing one matches nothing and an empty one all. */
export function selects(selector: Wire<V1LabelSelector> | undefined, labels: Labels): boolean {
  if (!selector) return false;
  return (
    Object.entries(selector.matchLabels ?? {}).every(([key, value]) => labels?.[key] === value) &&
    (selector.matchExpressions ?? []).every((requirement) => meets(labels, requirement))
  );
}

/** Whether a node matches a required node affinity. */
export function selectsNode({ nodeSelectorTerms }: Wire<V1NodeSelector>, { metadata }: KubeNode): boolean {
  return nodeSelectorTerms.some(
    ({ matchExpressions = [], matchFields = [] }) =>
      matchExpressions.length + matchFields.length > 0 &&
      matchExpressions.every((requirement) => meets(metadata.labels, requirement)) &&
      matchFields.every((requirement) => meets({ 'metadata.name': metadata.name }, requirement)),
  );
}

const KEY = String.raw`((?:[a-z0-9][-a-z0-9.]*/)?[A-Za-z0-9](?:[-\w.]*[A-Za-z0-9])?)`;
const VALUE = /^([A-Za-z0-9]([-\w.]*[A-Za-z0-9])?)?$/;
const MAX_LABEL_PART = 63;
const PRESENCE = new RegExp(`^(!?)\\s*${KEY}$`);
const COMPARISON = new RegExp(`^${KEY}\\s*(==|=|!=|>|<)(.*)$`);
const SET = new RegExp(`^${KEY}\\s+(in|notin)\\s*\\((.*)\\)$`);
const OPERATORS: Record<string, string> = {
  '=': 'In',
  '==': 'In',
  '!=': 'NotIn',
  '>': 'Gt',
  '<': 'Lt',
  in: 'In',
  notin: 'NotIn',
};

function parseRequirement(term: string): Requirement | undefined {
  const [, not, present] = PRESENCE.exec(term) ?? [];
  if (present) return { key: present, operator: not ? 'DoesNotExist' : 'Exists' };
  const [, key, sign = '', list = ''] = SET.exec(term) ?? COMPARISON.exec(term) ?? [];
  const values = list.split(',').map((value) => value.trim());
  const pattern = sign === '<' || sign === '>' ? /^\d+$/ : VALUE;
  if (!key || !values.every((value) => pattern.test(value))) return undefined;
  return { key, operator: OPERATORS[sign] ?? '', values };
}

/** Splits a selector at the commas that are outside parentheses. */
const termsOf = (selector: string): string[] => selector.split(/,(?![^(]*\))/).map((term) => term.trim());

/** What is wrong with a selector in kubectl's syntax, if anything. */
export function selectorProblem(selector: string): string | undefined {
  const bad = termsOf(selector).find((term) => !parseRequirement(term));
  if (bad === undefined) return undefined;
  return `${JSON.stringify(bad)} is not a label requirement such as app=web, tier!=db, gpu or zone in (a,b)`;
}

/** Whether a selector in kubectl's syntax matches these labels. */
export function matchesSelector(selector: string, labels: Labels): boolean {
  return termsOf(selector).every((term) => {
    const requirement = parseRequirement(term);
    return requirement !== undefined && meets(labels, requirement);
  });
}

export const isLabelKey = (text: string): boolean => parseLabel(`${text}=`) !== undefined;

/** Parses `key=value` into one label. Undefined where the API server would refuse it. */
export function parseLabel(text: string): Record<string, string> | undefined {
  const [, key, value = ''] = new RegExp(`^${KEY}=(.*)$`).exec(text) ?? [];
  const fits = [key?.split('/').at(-1) ?? '', value].every(({ length }) => length <= MAX_LABEL_PART);
  return key && fits && VALUE.test(value) ? { [key]: value } : undefined;
}
