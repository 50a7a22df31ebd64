import { createServer } from 'node:http';
import { listen } from '../../infra/temporal/ports.js';
import type { Experiment } from './experiment.js';

/** Defines the commands that scripts name, and serves those that are HTTP calls. Gives the call that stops it. */
export async function serveCommands(experiment: Experiment): Promise<() => void> {
  const server = createServer(async (request, response) => {
    const [, command, node] = request.url.split('/');
    if (command === 'call') {
      experiment.journal.calls.push({ node, at: Date.now() });
      await experiment.lifecycles.find((lifecycle) => lifecycle.node === node).onCall();
    }
    response.end();
  });
  const url = `http://127.0.0.1:${await listen(server)}`;
  const http = (name) => ({ http: { url: `${url}/${name}/{{node}}` } });
  const job = (name) => ({ job: { image: experiment.cluster.image, argv: ['echo', name] } });
  experiment.cluster.configure({
    // Nodes that scripts leave held would fill any smaller one.
    budget: { maxUnavailable: '100%' },
    commands: {
      prepare: job('prepare'),
      job: job('job'),
      call: http('call'),
      tidy: { ...http('tidy'), repeatable: true },
    },
  });
  return () => void server.close().closeAllConnections();
}
