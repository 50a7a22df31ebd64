export { SIMULATED_LABEL } from '../../../core/host/pod.js';

/** On a Node: `off` is a dead machine, and removing it boots the machine. */
export const POWER_ANNOTATION = 'haulout/simulated-power';

/** On a Pod: the seconds from its start until it is Ready, or `never`. */
export const READY_AFTER_ANNOTATION = 'haulout/simulated-ready-after';
