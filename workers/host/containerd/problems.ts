// Problems of a configuration that only the host's own files can show.
import { dirname } from 'node:path';
import type { Failure } from '../../../core/base/errors.js';
import { criFlaws } from '../../../core/containerd/cri-rules.js';
import { brokenFiles } from '../../../core/containerd/file-rules.js';
import { programsOf } from '../../../core/containerd/handler.js';
import { runtimesOf } from '../../../core/containerd/layout.js';
import { filesSetting, type Snapshot } from '../../../core/containerd/snapshot.js';
import { isTable, type Table, textAt, valueAt } from '../../../core/containerd/toml.js';
import type { Machine } from '../machine/machine.js';

/** Finds the programs that these handlers need and the host lacks. CRI itself notices only when a pod starts. */
export function missingBinaries(machine: Machine, config: Table, names: string[]): Failure[] {
  const containerd = machine.findProgram(machine.settings.containerd) ?? '/';
  const daemonFolders = [dirname(machine.files.realPath(containerd)), dirname(containerd), '/opt/containerd/bin'];
  return names.flatMap((name) => {
    const runtime = valueAt(runtimesOf(config), [name]);
    return (runtime === undefined ? [] : programsOf(runtime, config))
      .filter((program) => !machine.findProgram(program, daemonFolders))
      .map((program) => ({
        type: 'MissingBinary',
        message: `The handler "${name}" needs ${program}, which is missing or not executable.`,
      }));
  });
}

function holdsJsonObject(machine: Machine, path: string): boolean {
  try {
    return isTable(JSON.parse(machine.files.read(path) ?? ''));
  } catch {
    return false;
  }
}

/** Why CRI would not come back under an effective configuration. */
export function fatalSettings(machine: Machine, snapshot: Snapshot, config: Table): Failure[] {
  const specs = Object.entries(runtimesOf(config)).flatMap(([name, runtime]) => {
    const path = textAt(runtime, ['base_runtime_spec']);
    if (path === '' || holdsJsonObject(machine, path)) return [];
    const theirs = valueAt(runtimesOf(snapshot.base ?? {}), [name]) !== undefined;
    const source = theirs ? filesSetting(snapshot, name) : snapshot.dropIn.path;
    const cause = `${path}, the base_runtime_spec of "${name}", is missing or not JSON`;
    return [{ type: 'BrokenConfig', message: `CRI would not work with ${source}: ${cause}.` }];
  });
  return [...criFlaws(snapshot, config), ...specs];
}

/** Why containerd must not be restarted on the files as they are. */
export function brokenConfig(machine: Machine, snapshot: Snapshot): Failure[] {
  const broken = brokenFiles(snapshot, snapshot.files);
  return broken.length > 0 || !snapshot.effective ? broken : fatalSettings(machine, snapshot, snapshot.effective);
}
