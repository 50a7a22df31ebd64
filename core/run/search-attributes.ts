/** Keyword search attributes that a run sets where the Temporal namespace has them. */
export const SEARCH_ATTRIBUTES = { node: 'HauloutNode', phase: 'HauloutPhase' } as const;
