// Follows the manual's walk-through as a reader would, on a sandbox of its own, and compares the output with the page.
import { mkdirSync, mkdtempSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { packagePath } from '../../activities/clients/files/package.js';
import { launch, launchHaulout, NO_TEMPORAL } from '../support/command.js';
import { eventually } from '../support/eventually.js';

const PAGE = readFileSync(packagePath('docs/start/walk-through.md'), 'utf8');
/** Long enough for a first run, which fetches the sandbox's programs. */
const TIMEOUT_MS = 15 * 60_000;
/** Commands that only read. The page tells the reader to repeat them until the run has caught up. */
const REPEATABLE = /^haulout (node status|rollout status|report)\b/;

/** What differs from one run to the next: IDs, ports and times. */
const VARIABLE_PARTS: [RegExp, string][] = [
  [/\b[0-9a-f]{8}(-[0-9a-f]{4}){3}-[0-9a-f]{12}\b/g, '<uuid>'],
  [/-[0-9a-f]{8}\b/g, '-<id>'],
  [/\bweb-\w+(-\w{5})?/g, 'web-<id>'],
  [/127\.0\.0\.1:\d+/g, '127.0.0.1:<port>'],
  [/\d{4}-\d\d-\d\d[T ][\d:.]+(Z| UTC)/g, '<time>'],
  [/\b(\d+m ?)?[\d.]+s\b/g, '<duration>'],
  // The widths of columns follow those of the IDs and times.
  [/(?<=\S) {2,}/g, '  '],
];

const normalise = (text: string): string =>
  VARIABLE_PARTS.reduce((result, [part, placeholder]) => result.replace(part, placeholder), text);

/** Matches the whole of the output that the page shows, where a line `...` stands for any lines. */
function patternOf(shown: string): RegExp {
  const escape = (line: string): string => line.replace(/[\\^$.*+?()[\]{}|]/g, '\\$&');
  const lines = normalise(shown).match(/.*\n/g) ?? [];
  return new RegExp(`^${lines.map((line) => (line === '...\n' ? '(.*\n)*' : escape(line))).join('')}$`);
}

type Step = { file: string; text: string } | { command: string; shown: string };

/** The page's code blocks in order: files to save, named in their first line, and commands with their output. */
function stepsOf(page: string): Step[] {
  return [...page.matchAll(/^```(\w*)\n(.*?)^```$/gms)].flatMap(([, language, text]): Step[] => {
    const file = /^# ([\w-]+\.yaml)/.exec(text)?.[1];
    if (language === 'yaml' && file) return [{ file, text }];
    if (language !== 'console' || !text.startsWith('$ ')) throw new Error(`This block cannot be followed:\n${text}`);
    return [...text.matchAll(/^\$ (.*)\n((?:(?!\$ ).*\n)*)/gm)].map(([, command, shown]) => ({ command, shown }));
  });
}

let root: string;
const pathOf = (...names: string[]): string => join(root, ...names);

beforeAll(() => {
  root = mkdtempSync(join(tmpdir(), 'haulout-walk-'));
  mkdirSync(pathOf('work'));
  mkdirSync(pathOf('bin'));
  const launcher = `#!/bin/sh\nexec "${process.execPath}" "${packagePath('dist/cli/main.js')}" "$@"\n`;
  writeFileSync(pathOf('bin', 'haulout'), launcher, { mode: 0o755 });
  writeFileSync(pathOf('variables'), '');
});

afterAll(async () => {
  await launchHaulout(['sandbox', 'down'], { env: { HAULOUT_HOME: pathOf('home') } }).ended;
  rmSync(root, { recursive: true, force: true });
});

/** Runs a command with the variables that earlier ones have set, and gives what a terminal would show. */
async function type(command: string): Promise<string> {
  const script = ['exec 2>&1', 'set -a', '. ../variables', command, 'export -p > ../variables'].join('\n');
  const env = {
    PATH: `${pathOf('bin')}:${process.env.PATH}`,
    HAULOUT_HOME: pathOf('home'),
    SUDO_USER: 'oncall',
    // Until the page points the shell at the sandbox, nothing may reach the developer's own cluster or Temporal.
    KUBECONFIG: pathOf('no-kubeconfig'),
    ...NO_TEMPORAL,
  };
  const { stdout } = await launch('bash', ['--norc', '-c', script], { cwd: pathOf('work'), env }).ended;
  return stdout;
}

async function expectOutput(command: string, shown: string): Promise<true> {
  const output = await type(command);
  if (patternOf(shown).test(normalise(output))) return true;
  throw new Error(`$ ${command}\n\nThe page shows:\n${shown}\nThe command printed:\n${output}`);
}

test(
  'every command of the walk-through prints what the page shows',
  async () => {
    const steps = stepsOf(PAGE);
    expect(steps.length).toBeGreaterThan(20);
    for (const step of steps) {
      if ('file' in step) writeFileSync(pathOf('work', step.file), step.text);
      else if (REPEATABLE.test(step.command)) await eventually(() => expectOutput(step.command, step.shown));
      else await expectOutput(step.command, step.shown);
    }
  },
  TIMEOUT_MS,
);
