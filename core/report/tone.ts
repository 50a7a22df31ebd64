const TONES = {
  good: ['released', 'drained', 'held', 'done', 'passed'],
  bad: ['failed', 'terminated', 'timedout'],
  warn: ['cancelled', 'not-exercised', 'skipped', 'paused', 'stopped'],
};

/** The CSS class that colours an outcome. The outcome is always spelled out beside it. */
export const toneOf = (outcome: string): string =>
  Object.entries(TONES).find(([, outcomes]) => outcomes.includes(outcome))?.[0] ?? 'plain';
