/** For every start of a workflow. A worker that dies within a task holds the run up for this long. */
export const workflowTaskTimeout = '4s';
