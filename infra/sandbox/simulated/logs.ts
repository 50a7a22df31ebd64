import { readFileSync } from 'node:fs';
import { createServer, type Server } from 'node:https';
import type { Sandbox } from '../sandbox.js';
import { scriptOf } from './container-status.js';
import type { SimulatedPod, SimulatedPods } from './pods.js';

function logOf({ pod, started = Infinity }: SimulatedPod, name: string | undefined): string[] {
  const container = pod.spec?.containers.find((each) => each.name === name);
  const output = container ? scriptOf(pod, container).output : [];
  return output.filter(({ second }) => started + second * 1000 <= Date.now()).map(({ line }) => `${line}\n`);
}

/** The part of the kubelet's API behind `kubectl logs`. Only the API server has the certificate to ask it. */
export function logServer(tls: Sandbox['tls'], pods: SimulatedPods): Server {
  const cert = readFileSync(tls.certFile);
  const key = readFileSync(tls.keyFile);
  return createServer({ cert, key, ca: cert, requestCert: true }, (request, response) => {
    const [path = '', query] = (request.url ?? '').split('?');
    const [, pod = '', container] = /^\/containerLogs\/([^/]+\/[^/]+)\/([^/]+)$/.exec(path) ?? [];
    const simulated = pods.byName.get(pod);
    if (!simulated) {
      response.writeHead(400).end('This node is simulated: it serves the logs of its pods, and runs no commands.');
      return;
    }
    const lines = logOf(simulated, container);
    const tail = Number(new URLSearchParams(query).get('tailLines') ?? Infinity);
    response.end(lines.slice(Math.max(lines.length - tail, 0)).join(''));
  });
}
