import { hash } from 'node:crypto';
import { brokenFiles } from '../../../core/containerd/file-rules.js';
import { settingText } from '../../../core/containerd/redact.js';
import { settingsOf } from '../../../core/containerd/toml.js';
import { type HostResult, resultOf } from '../../../core/host/result.js';
import { readSnapshot } from '../containerd/snapshot.js';
import type { Machine } from '../machine/machine.js';

/**
 * Gives a digest of containerd's effective configuration. Secrets are left out of it, since it ends up in histories,
 * where guesses could be tested against it.
 */
export async function inspect(machine: Machine): Promise<HostResult> {
  const snapshot = await readSnapshot(machine);
  if (!snapshot.effective) return resultOf({ findings: brokenFiles(snapshot, snapshot.files) });
  const text = settingsOf(snapshot.effective).map(settingText).join('\n');
  return resultOf({ digest: `sha256:${hash('sha256', text)}` });
}
