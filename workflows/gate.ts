// A person's hold and release. They ignore the lock.
import { validate } from '../core/base/input/validate.js';
import { holdInput, releaseInput } from '../core/contract/inputs.js';
import type { HoldResult } from '../core/gate/hold.js';
import type { ReleaseResult } from '../core/gate/release.js';
import { briefly } from './run/brief.js';

export function holdNode(raw?: unknown): Promise<HoldResult> {
  return briefly(['holding', 'held'], async (run) => {
    const input = validate(holdInput, raw ?? {}, 'The input');
    const { found } = await run.begin(input);
    const hold = { stamp: run.firstStamp(), reason: input.reason };
    return run.write(`Hold ${input.node}`, (a) => a.hold({ ...run.claim, found, hold }));
  });
}

export function releaseNode(raw?: unknown): Promise<ReleaseResult> {
  return briefly(['releasing', 'released'], async (run) => {
    const input = validate(releaseInput, raw ?? {}, 'The input');
    const { found } = await run.begin(input);
    const stamp = run.firstStamp();
    return run.write(`Release ${input.node}`, (a) => a.release({ ...run.claim, found, stamp, force: input.force }));
  });
}
