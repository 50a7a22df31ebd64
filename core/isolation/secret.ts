import { parseCidrs } from './cidrs.js';

export const SETTING_SECRET = 'haulout-settings';
export const SETTING_KEY = 'isolation-pod-cidrs';

/** Only `enabled` and `disabled` are orders. Under any other, the policies stay as they are. */
export interface Setting {
  state: 'enabled' | 'disabled' | 'unset' | 'invalid' | 'unreadable';
  podCidrs: string[];
  problem?: string;
}

/** A key that is missing is not a blank one: a Secret that is being restored must not lift the isolation. */
export function parseSetting(value: string | undefined): Setting {
  if (value === undefined) return { state: 'unset', podCidrs: [], problem: `there is no key ${SETTING_KEY}` };
  if (value.trim() === '') return { state: 'disabled', podCidrs: [] };
  const parsed = parseCidrs(value);
  if ('cidrs' in parsed) return { state: 'enabled', podCidrs: parsed.cidrs };
  return { state: 'invalid', podCidrs: [], problem: `${SETTING_KEY} is invalid: ${parsed.problem}` };
}
