import { readdirSync, readFileSync } from 'node:fs';
import { parse } from 'smol-toml';
import { applying, casePath, describeOnHost, DROP_IN, HANDLER, VERSIONS, withHost } from '../support/host/host.js';

const cases = readdirSync(casePath(), { withFileTypes: true })
  .filter((entry) => entry.isDirectory())
  .map(({ name }) => [name, JSON.parse(readFileSync(casePath(name, 'case.json'), 'utf8'))]);

const valueAt = (root, path) => path.match(/"[^"]+"|[^.]+/g).reduce((at, part) => at?.[part.replaceAll('"', '')], root);

/** 2.x leaves the image settings out of Status. */
async function withImageSettings(host, status) {
  const images = parse((await host.run(['containerd', 'config', 'dump'])).stdout).plugins[
    'io.containerd.cri.v1.images'
  ];
  return {
    ...status,
    sandboxImage: images.pinned_images.sandbox,
    maxConcurrentDownloads: images.max_concurrent_downloads,
    registry: { configPath: images.registry.config_path, configs: images.registry.configs },
    containerd: { ...status.containerd, discardUnpackedLayers: images.discard_unpacked_layers },
  };
}

for (const version of VERSIONS) {
  describeOnHost(`adding a handler on containerd ${version}`, () => {
    let host;
    withHost(version, (started) => (host = started));

    for (const [name, spec] of cases) {
      const outcome = spec.expect[version] ?? spec.expect[version[0]];
      test(`${name}: ${outcome}`, async () => {
        await host.reset(name);
        const files = host.tree();
        if (outcome === 'apply') await host.start();
        const before = outcome === 'apply' && (await host.status());
        const result = await host.request(applying({ sandboxed: HANDLER }));
        for (const secret of spec.never_print ?? []) expect(JSON.stringify(result)).not.toContain(secret);

        if (outcome === 'refuse') {
          expect(result.error.message).toContain(spec.names);
          expect(result.error.message).toMatch(/Nothing was changed\.$/);
          expect(host.tree()).toEqual(files);
          expect(host.calls('restart')).toBe(0);
          return;
        }
        expect(result.error).toBeUndefined();
        expect(result).toMatchObject({ changed: true, restarted: true, handlers: ['sandboxed'] });
        expect(host.tree()).toEqual({ ...files, 'conf.d': 'folder', 'conf.d/zz-haulout.toml': expect.any(String) });
        if (spec.never_print && host.read(DROP_IN).includes(spec.never_print[0]))
          expect(host.mode(DROP_IN)).toBe(0o600);

        const status = await host.status();
        const { sandboxed, ...others } = status.containerd.runtimes;
        expect(sandboxed).toMatchObject({ runtimeType: HANDLER.type, options: { BinaryName: HANDLER.binary } });
        expect({ ...status, containerd: { ...status.containerd, runtimes: others } }).toEqual(before);
        const settings = version === '2' ? await withImageSettings(host, status) : status;
        for (const [path, value] of Object.entries({ ...spec.keeps, ...spec.keeps_on?.[version[0]] })) {
          expect([path, valueAt(settings, path) ?? false]).toEqual([path, value]);
        }
        expect(await host.check()).toEqual([]);
      });
    }
  });
}
