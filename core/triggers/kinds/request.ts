import * as z from 'zod';
import { text } from '../../base/input/fields.js';
import { didYouMean } from '../../base/input/suggest.js';
import { annotation } from '../../base/kubernetes/annotations.js';
import { ANNOTATIONS } from '../../gate/keys.js';
import type { TriggerKind } from '../kind.js';

const schema = z
  .strictObject({
    allow: z
      .array(text(100))
      .min(1, 'must name at least one profile')
      .optional()
      .describe("The profiles that may be asked for, beside the trigger's own. With neither: all."),
  })
  .describe('Someone annotates a node `haulout/request=<profile>`: `maintainNode` runs once the budget allows.');

export const request: TriggerKind<typeof schema> = {
  schema,
  category: 'request',
  findEvents({ allow = [] }, { node, profiles }, trigger) {
    const profile = annotation(node, ANNOTATIONS.request)?.trim();
    if (profile === undefined) return [];
    const named = [...allow, ...(trigger.profile === undefined ? [] : [trigger.profile])];
    const allowed = named.length > 0 ? named : profiles;
    const shown = profile.slice(0, 100);
    const what = `the profile ${JSON.stringify(shown)} is requested`;
    if (allowed.includes(profile)) return [{ what, profile }];
    return [{ what, refusal: `the trigger allows no such profile (${didYouMean(shown, allowed)})` }];
  },
};
