// npm run demo [-- --simulated | --kubeconfig FILE [--image IMAGE]]
import { randomBytes } from 'node:crypto';
import { parseArgs } from 'node:util';
import { messageOf } from '../../core/base/errors.js';
import { shellWord } from '../../core/base/escape.js';
import { play, say } from './play.js';
import { clusterStage, sandboxStage, type Stage } from './stage.js';

function invite({ uiUrl, env }: Stage, node: string): void {
  // A link with no ID would have the UI copy the last run's input.
  const form = new URLSearchParams({
    workflowId: `try-${randomBytes(3).toString('hex')}`,
    taskQueue: 'haulout',
    workflowType: 'maintainNode',
  });
  const { KUBECONFIG, TEMPORAL_ADDRESS, HAULOUT_CONFIG } = env;
  const exports = Object.entries({ KUBECONFIG, TEMPORAL_ADDRESS, HAULOUT_CONFIG }).map(
    ([name, value]) => `${name}=${shellWord(value)}`,
  );
  say(`
▶ Your turn. The Temporal UI is at ${uiUrl}
  1. Open ${uiUrl}/namespaces/default/workflows/start-workflow?${form.toString()}
  2. Paste this input, and start it:  ${JSON.stringify({ node, reason: 'new DIMM' })}
  3. Under More Actions, send the signal burnInCompleted with:  {"passed": true}
  For the command line, in another shell:  export ${exports.join(' ')}
Ctrl-C ends the demo and cleans up.`);
}

const undo: (() => unknown)[] = [];
const interrupted = new Promise<undefined>((resolve) => {
  for (const signal of ['SIGINT', 'SIGTERM', 'SIGHUP']) process.on(signal, () => resolve(undefined));
});

try {
  const { values } = parseArgs({
    options: {
      kubeconfig: { type: 'string' },
      image: { type: 'string', default: 'busybox:1.37' },
      simulated: { type: 'boolean', default: false },
    },
  });
  const { kubeconfig, image, simulated } = values;
  const stage = await (kubeconfig === undefined ? sandboxStage(simulated, say) : clusterStage(kubeconfig, image, say));
  undo.push(stage.close);
  const node = await Promise.race([interrupted, play(stage, undo)]);
  if (node === undefined) process.exitCode = 130;
  else if (process.stdin.isTTY && process.stdout.isTTY) {
    invite(stage, node);
    await interrupted;
  }
} catch (error) {
  say(messageOf(error));
  process.exitCode = 1;
}

if (undo.length > 0) say('Cleaning up…');
for (const step of undo.reverse()) await Promise.resolve(step()).catch((error: unknown) => say(messageOf(error)));
process.exit();
