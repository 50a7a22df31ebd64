import { begin, describeWorker } from './begin.js';
import { ruleOnSlots } from './kubernetes/budget.js';
import { awaitBoot, guardEvidence } from './kubernetes/checks/baseline.js';
import { planLoan, takeLoan } from './kubernetes/checks/loan.js';
import { checkBurnIn, tryProbes } from './kubernetes/checks/preflight.js';
import { awaitProbe, startProbe } from './kubernetes/checks/probe.js';
import { awaitReady } from './kubernetes/checks/ready.js';
import { readSelinuxMetrics } from './kubernetes/checks/kubelet.js';
import { awaitPeers } from './kubernetes/control-plane.js';
import { callHttp } from './http/command.js';
import { deliverNotice, type Delivery } from './http/notice.js';
import { checkDrain } from './kubernetes/drain/check.js';
import { evictPods } from './kubernetes/drain/evict.js';
import { surge } from './kubernetes/drain/surge.js';
import { awaitDetach } from './kubernetes/drain/volumes.js';
import { awaitWorkloads } from './kubernetes/drain/workloads.js';
import { hold, release } from './kubernetes/gate.js';
import { pinCluster, reconcileIsolation } from './kubernetes/isolation/reconcile.js';
import * as hostNode from './kubernetes/host-node.js';
import { clearLeftovers, clearProbesOf } from './kubernetes/leftovers.js';
import * as ownedNode from './kubernetes/owned-node.js';
import { awaitUnblocked, lookAtNodes } from './kubernetes/rollout/look.js';
import { beginRollout } from './kubernetes/rollout/survey.js';
import { checkSecrets } from './kubernetes/secrets.js';
import * as stepJob from './kubernetes/step-job.js';
import { awaitQuery } from './prometheus/await-query.js';
import { awaitBrakes, readBrakes } from './prometheus/brakes.js';
import { askBudget, standInQueue } from './temporal/budget.js';
import { awaitOutcome, workHadBegun } from './temporal/outcome.js';
import { cancelRun } from './temporal/runs.js';
import * as answers from './triggers/answer.js';
import { awaitFaults } from './triggers/faults.js';
import { planScheduled } from './triggers/schedules.js';
import { type Dependencies, wrapActivities, type Wrapped } from './wrap.js';

/** The names are part of every history, so they never change. */
const definitions = {
  ...{ begin, cancelRun, describeWorker, hold, release, clearLeftovers },
  ...{ pinCluster, reconcileIsolation },
  ...ownedNode,
  ...{ ...answers, awaitFaults, planScheduled },
  ...{ ...stepJob, ...hostNode, callHttp, checkSecrets },
  ...{ checkDrain, evictPods, surge, awaitDetach, awaitWorkloads },
  ...{ askBudget, standInQueue, ruleOnSlots, awaitPeers },
  ...{ beginRollout, lookAtNodes, awaitUnblocked, readBrakes, awaitBrakes, awaitOutcome, workHadBegun },
  ...{ checkBurnIn, tryProbes, planLoan, takeLoan, startProbe, awaitProbe, clearProbesOf },
  ...{ awaitBoot, guardEvidence, awaitReady, readSelinuxMetrics, awaitQuery },
};

export type Activities = Wrapped<typeof definitions> & { deliverNotice: (delivery: Delivery) => Promise<void> };

export const createActivities = (dependencies: Dependencies): Activities => ({
  ...wrapActivities(definitions, dependencies),
  deliverNotice: (delivery) => deliverNotice(dependencies.settings, delivery),
});
