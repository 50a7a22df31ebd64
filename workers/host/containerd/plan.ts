import type { Finding } from '../../../core/base/errors.js';
import type { Table } from '../../../core/containerd/toml.js';

export interface FileChange {
  path: string;
  /** undefined removes the file. */
  text: string | undefined;
  mode: number;
}

export interface Plan {
  refusals: Finding[];
  warnings: string[];
  changes: FileChange[];
  differences: string[];
  /** containerd's effective configuration after the changes, where they bear on it and no refusal hides it. */
  after?: Table;
}

export const emptyPlan = (refusals: Finding[] = []): Plan => ({ refusals, warnings: [], changes: [], differences: [] });

export function joinPlans(plans: Plan[]): Plan {
  return {
    refusals: plans.flatMap(({ refusals }) => refusals),
    warnings: plans.flatMap(({ warnings }) => warnings),
    changes: plans.flatMap(({ changes }) => changes),
    differences: plans.flatMap(({ differences }) => differences),
    after: plans.find(({ after }) => after)?.after,
  };
}
