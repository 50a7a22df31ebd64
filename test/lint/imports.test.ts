import { mkdirSync, mkdtempSync, realpathSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { dirname, join } from 'node:path';
import { packagePath } from '../../activities/clients/files/package.js';
import { runOrThrow } from '../support/command.js';

// Lints each [path, text] with the project's own configuration, and prints the messages. It runs in a process of its
// own, and without type information, which the import rules don't need.
const LINT = `
  import { ESLint } from 'eslint';
  import typescript from 'typescript-eslint';
  const { cwd, files } = JSON.parse(process.argv[1]);
  const overrideConfigFile = process.cwd() + '/eslint.config.js';
  const eslint = new ESLint({ cwd, overrideConfigFile, overrideConfig: [typescript.configs.disableTypeChecked] });
  const results = await Promise.all(files.map(([filePath, text]) => eslint.lintText(text, { filePath })));
  console.log(JSON.stringify(results.map(([{ messages }]) => messages)));`;

const LAYER_CASES = [
  ['core/x.ts', "import '../activities/index.js';", 'refused'],
  ['core/x.ts', "import 'node:fs';", 'refused'],
  ['core/x.ts', 'Date.now();', 'refused'],
  ['workflows/x.ts', "import { a } from '../activities/index.js';", 'refused'],
  ['workflows/x.ts', "import type { A } from '../activities/index.js';", 'allowed'],
  ['activities/gate/x.ts', "import '../../workflows/index.js';", 'refused'],
  ['cli/x.ts', "await import('../infra/sandbox/index.js');", 'refused'],
  ['cli/commands/up.ts', "import '../../infra/sandbox/index.js';", 'refused'],
  ['cli/commands/up.ts', "await import('../../infra/sandbox/index.js');", 'allowed'],
];

/** Each case has a name, the cycles that the rule must report in its first file, and its files. */
const CYCLE_CASES = [
  [
    'refuses a cycle between top folders, though no file is part of one',
    ['client → workers → client'],
    { 'client/a.ts': "import '../workers/a.js';", 'workers/a.ts': '', 'workers/b.ts': "import '../client/b.js';" },
  ],
  [
    'refuses a cycle between nested folders',
    ['core/nested/a → core/nested/b → core/nested/a'],
    { 'core/nested/a/x.ts': "import '../b/x.js';", 'core/nested/b/deep/y.ts': "import '../../a/y.js';" },
  ],
  [
    'refuses a cycle through a third folder',
    ['core/long/a → core/long/b → core/long/c → core/long/a'],
    {
      'core/long/a/x.ts': "import '../b/x.js';",
      'core/long/b/x.ts': "export * from '../c/x.js';",
      'core/long/c/x.ts': "await import('../a/y.js');",
    },
  ],
  [
    'refuses a cycle of type imports',
    ['core/types/a → core/types/b → core/types/a'],
    {
      'core/types/a/x.ts': "import type { B } from '../b/x.js';",
      'core/types/b/x.ts': "import type { A } from '../a/x.js';",
    },
  ],
  [
    'refuses a cycle between two files',
    ['core/files/a.ts → core/files/b.ts → core/files/a.ts'],
    { 'core/files/a.ts': "import './b.js';", 'core/files/b.ts': "import './a.js';" },
  ],
  [
    'allows imports that point one way, also by two routes',
    [],
    {
      'core/fine/a/x.ts': "import '../b/x.js'; import '../c/x.js';",
      'core/fine/b/x.ts': "import '../c/x.js';",
      'core/fine/c/x.ts': '',
    },
  ],
];

/** The messages about each layer case, and about the first file of each cycle case. */
let layerMessages, cycleMessages;

beforeAll(async () => {
  const cwd = realpathSync(mkdtempSync(join(tmpdir(), 'haulout-lint-')));
  try {
    // The cycle rule reads the other files from disk.
    for (const [path, text] of CYCLE_CASES.flatMap(([, , files]) => Object.entries(files))) {
      mkdirSync(dirname(join(cwd, path)), { recursive: true });
      writeFileSync(join(cwd, path), text);
    }
    const files = [...LAYER_CASES, ...CYCLE_CASES.map(([, , files]) => Object.entries(files)[0])];
    const args = ['--input-type=module', '-e', LINT, JSON.stringify({ cwd, files })];
    const { json } = await runOrThrow(packagePath(), process.execPath, args);
    // A file that was ignored, or did not parse, would pass every rule.
    expect(json.flat().filter(({ ruleId }) => !ruleId)).toEqual([]);
    layerMessages = json.slice(0, LAYER_CASES.length);
    cycleMessages = json.slice(LAYER_CASES.length);
  } finally {
    rmSync(cwd, { recursive: true });
  }
});

describe('the rules for layers', () => {
  LAYER_CASES.forEach(([path, text, verdict], index) => {
    test(`in ${path}, ${text} is ${verdict}`, () => {
      const refused = layerMessages[index].some(({ ruleId }) => ruleId.includes('restricted'));
      expect(refused ? 'refused' : 'allowed').toBe(verdict);
    });
  });
});

describe('the rule against import cycles', () => {
  CYCLE_CASES.forEach(([name, cycles], index) => {
    test(name, () => {
      const messages = cycleMessages[index].filter(({ ruleId }) => ruleId === 'haulout/no-import-cycles');
      expect(messages.map(({ message }) => message)).toEqual(cycles.map((cycle) => expect.stringContaining(cycle)));
    });
  });
});
