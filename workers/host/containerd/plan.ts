import type { Failure } from '../../../core/base/errors.js';
import type { Table } from '../../../core/containerd/toml.js';

export interface FileChange {
  path: string;
  /** undefined removes the file. */
  text: string | undefined;
  mode: number;
}

/** What an operation would do to containerd's files. It is worked out before anything is written. */
export interface Plan {
  /** Why it must not be applied. */
  refusals: Failure[];
  warnings: string[];
  changes: FileChange[];
  /** The changed settings, as lines for users. */
  differences: string[];
  /** containerd's effective configuration after the changes, where they bear on it and no refusal hides it. */
  after?: Table;
}

export const emptyPlan = (refusals: Failure[] = []): Plan => ({ refusals, warnings: [], changes: [], differences: [] });

export function joinPlans(plans: Plan[]): Plan {
  return {
    refusals: plans.flatMap(({ refusals }) => refusals),
    warnings: plans.flatMap(({ warnings }) => warnings),
    changes: plans.flatMap(({ changes }) => changes),
    differences: plans.flatMap(({ differences }) => differences),
    after: plans.find(({ after }) => after)?.after,
  };
}
