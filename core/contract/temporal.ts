/** For every start of a workflow. A worker that dies within a task holds the run up for this long. */
export const workflowTaskTimeout = '4s';

/** Keyword search attributes that a run sets where the Temporal namespace has them. */
export const SEARCH_ATTRIBUTES = { node: 'HauloutNode', phase: 'HauloutPhase' } as const;
