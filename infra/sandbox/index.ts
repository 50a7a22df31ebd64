export { defaultHome } from './layout.js';
export { openSandbox, type SandboxOptions, startSandbox, stopSandbox } from './lifecycle.js';
export { checkNodeCount } from './limits.js';
export { attachToNode, execOnNode } from './real/exec.js';
export { loadImage } from './real/image.js';
export type { Sandbox } from './sandbox.js';
