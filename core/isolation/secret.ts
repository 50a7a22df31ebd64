// The Secret that turns the isolation on and off, and names the cluster's pod CIDRs.
import { parseCidrs } from './cidrs.js';

export const SETTING_SECRET = 'haulout-settings';
export const SETTING_KEY = 'isolation-pod-cidrs';

/** What the Secret says. Policies are written only under `enabled` and `disabled`; otherwise they stay as they are. */
export interface Setting {
  state: 'enabled' | 'disabled' | 'unset' | 'invalid' | 'unreadable';
  podCidrs: string[];
  problem?: string;
}

/** Parses the key's value. Only a blank one disables: a Secret that is being restored must not lift the isolation. */
export function parseSetting(value: string | undefined): Setting {
  if (value === undefined) return { state: 'unset', podCidrs: [], problem: `there is no key ${SETTING_KEY}` };
  if (value.trim() === '') return { state: 'disabled', podCidrs: [] };
  const parsed = parseCidrs(value);
  if ('cidrs' in parsed) return { state: 'enabled', podCidrs: parsed.cidrs };
  return { state: 'invalid', podCidrs: [], problem: `${SETTING_KEY} is invalid: ${parsed.problem}` };
}
