// The only part of client-node that runs. Its generated calls drop fields, time out never and reconnect each time.
export { KubeConfig } from '@kubernetes/client-node/dist/config.js';
