// The only part of @kubernetes/client-node that Haulout runs. Its generated API calls drop unknown fields, have no
// timeout, and open a new connection each time.

export { KubeConfig } from '@kubernetes/client-node/dist/config.js';
