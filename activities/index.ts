import { begin, describeWorker } from './begin.js';
import { checkDrain } from './kubernetes/drain/check.js';
import { evictPods } from './kubernetes/drain/evict.js';
import { surge } from './kubernetes/drain/surge.js';
import { awaitDetach } from './kubernetes/drain/volumes.js';
import { hold, release } from './kubernetes/gate.js';
import { clearLeftovers } from './kubernetes/leftovers.js';
import * as ownedNode from './kubernetes/owned-node.js';
import { awaitProbe, startProbe } from './kubernetes/probe.js';
import { type Dependencies, wrapActivities, type Wrapped } from './wrap.js';

/** The names are part of every history, so they never change. */
const definitions = {
  ...{ begin, describeWorker, hold, release, clearLeftovers },
  ...ownedNode,
  ...{ checkDrain, evictPods, surge, awaitDetach },
  ...{ startProbe, awaitProbe },
};

export type Activities = Wrapped<typeof definitions>;

export const createActivities = (dependencies: Dependencies): Activities => wrapActivities(definitions, dependencies);
