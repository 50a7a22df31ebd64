import { NO_TEMPORAL } from './command.js';

export const SCRATCH = { volumes: [{ name: 'scratch', emptyDir: {} }] };

/** Ways to set a drain up and to look at what it did. */
export function useDrains(world) {
  return {
    /** A node with the pods that `fill` makes, and a spare node (`scene.spare`) that joins afterwards. */
    async stage(fill, nodeOptions) {
      const scene = await world.scene();
      const node = await scene.addNode(nodeOptions);
      await fill(scene, node);
      scene.spare = await scene.addNode();
      return { scene, node, drain: (drain) => world.start('drainNode', { node, drain }) };
    },

    /** `drain --dry-run`, with no Temporal to reach. It must write nothing. */
    async preview(node, drain = {}) {
      const before = world.proxy.requests.length;
      const args = ['drain', node, '--dry-run', '--json', '--file', world.file('drain.yaml', { drain })];
      const result = await world.launch(args, { env: NO_TEMPORAL }).ended;
      expect(world.proxy.requests.slice(before).filter(({ method }) => method !== 'GET')).toEqual([]);
      return result;
    },

    /** The evictions and deletions of the scene's pods that Haulout has asked for. */
    removals: ({ namespace }) =>
      world.proxy.requests
        .filter(({ method, path }) => method !== 'GET' && path.includes(`/${namespace}/pods/`))
        .map(({ method, path, body, status }) => ({
          method,
          status,
          pod: path.split('/')[6],
          options: body.deleteOptions ?? body,
        })),
  };
}
