import { HauloutError } from '../../core/base/errors.js';

const MAX_NODES = 5000;

/** Each real node takes some 150 MB, and an address in one /24. */
export const MAX_REAL_NODES = 32;

export function checkNodeCount(count: number): number {
  if (Number.isInteger(count) && count >= 1 && count <= MAX_NODES) return count;
  throw new HauloutError('InvalidInput', `The number of nodes must be a whole number from 1 to ${MAX_NODES}.`);
}
