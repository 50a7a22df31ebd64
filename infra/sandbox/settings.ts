import { HOST_IMAGE, SANDBOX_IMAGE } from './sandbox.js';

/** The sandbox's haulout.yaml. */
export function sandboxSettings(): string {
  return `# Settings of the sandbox's worker. Every new sandbox starts with a new file.
probes:
  image: ${SANDBOX_IMAGE}
host:
  enabled: true
  image: ${HOST_IMAGE}
  machines:
    - logCommand: [tail, -n, '30', /var/log/containerd.log]
profiles: {}
`;
}
