// Borrowing a namespace's Pod Security level. The earlier label and the borrowers are kept on the Namespace itself,
// in the same write as the change, so that no crash can part them.
import type { V1Namespace } from '@kubernetes/client-node';
import * as z from 'zod';
import { jsonAnnotation } from '../base/kubernetes/annotations.js';
import type { Stored } from '../base/kubernetes/objects.js';

/** From the strictest. */
export const POD_SECURITY_LEVELS = ['restricted', 'baseline', 'privileged'] as const;
export type PodSecurityLevel = (typeof POD_SECURITY_LEVELS)[number];

const ENFORCE = 'pod-security.kubernetes.io/enforce';
/** The annotation that holds the loan, and the label by which such namespaces are found. */
export const LOAN = 'haulout/borrowed';

type Namespace = Stored<V1Namespace>;

const loanSchema = z.object({
  /** Null stands for absent. */
  earlier: z.string().nullable(),
  /** The label as our last write left it. */
  written: z.string().nullable(),
  borrowers: z.array(
    z.object({
      run: z.object({ temporal: z.string(), workflowId: z.string(), runId: z.string() }),
      labels: z.record(z.string(), z.string()),
      level: z.enum(POD_SECURITY_LEVELS),
    }),
  ),
});

type Loan = z.output<typeof loanSchema>;
export type Borrower = Loan['borrowers'][number];

const loanOf = ({ metadata }: Namespace): Loan | undefined =>
  loanSchema.safeParse(jsonAnnotation(metadata.annotations, LOAN)).data;

export const borrowersOf = (namespace: Namespace): Borrower[] => loanOf(namespace)?.borrowers ?? [];

const rank = (level: string | null): number => Math.max((POD_SECURITY_LEVELS as readonly unknown[]).indexOf(level), 0);

/**
 * The patch that leaves exactly these borrowers, against the version that was read. The label never gets stricter
 * than it was, and a value that someone else set meanwhile takes the place of the earlier one. Only a run that
 * `joins` overrules such a value.
 */
export function lendTo(namespace: Namespace, borrowers: Borrower[], joins: boolean): object {
  const { labels, resourceVersion } = namespace.metadata;
  const loan = loanOf(namespace);
  const present = labels?.[ENFORCE] ?? null;
  const earlier = loan?.written === present ? loan.earlier : present;
  const needed = borrowers.reduce((most, { level }) => (rank(level) > rank(most) ? level : most), earlier);
  const written = joins || present !== earlier ? needed : present;
  const lent = borrowers.length > 0;
  return {
    metadata: {
      resourceVersion,
      labels: { [ENFORCE]: written, [LOAN]: lent ? 'true' : null },
      annotations: { [LOAN]: lent ? JSON.stringify({ earlier, written, borrowers } satisfies Loan) : null },
    },
  };
}
