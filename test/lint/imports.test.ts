import { packagePath } from '../../activities/clients/files/package.js';
import { launch } from '../support/command.js';

// In a process of its own, and without type information, which the rule doesn't need.
const LINT = `
  import { ESLint } from 'eslint';
  import typescript from 'typescript-eslint';
  const eslint = new ESLint({ overrideConfig: [typescript.configs.disableTypeChecked] });
  const cases = JSON.parse(process.argv[1]);
  const results = await Promise.all(cases.map(([filePath, code]) => eslint.lintText(code, { filePath })));
  console.log(JSON.stringify(results.map(([{ messages }]) => messages.every(({ ruleId }) => !ruleId.includes('restricted')))));`;

test('the lint rule lets imports point one way only', async () => {
  const cases = [
    ['core/x.ts', "import '../activities/index.js';", false],
    ['core/x.ts', "import 'node:fs';", false],
    ['core/x.ts', 'Date.now();', false],
    ['workflows/x.ts', "import { a } from '../activities/index.js';", false],
    ['workflows/x.ts', "import type { A } from '../activities/index.js';", true],
    ['activities/kubernetes/x.ts', "import '../../workflows/index.js';", false],
    ['cli/x.ts', "await import('../infra/sandbox/index.js');", false],
    ['cli/commands/up.ts', "import '../../infra/sandbox/index.js';", false],
    ['cli/commands/up.ts', "await import('../../infra/sandbox/index.js');", true],
  ];
  const args = ['--input-type=module', '-e', LINT, JSON.stringify(cases)];
  const { json } = await launch(process.execPath, args, { cwd: packagePath() }).ended;
  expect(json).toEqual(cases.map(([, , allowed]) => allowed));
});
