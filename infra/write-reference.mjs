// `npm run docs`: writes the files that are generated from the schemas and the commands.
import { writeFileSync } from 'node:fs';
import { commands } from '../dist/cli/commands/index.js';
import { referencePages } from '../dist/infra/reference/pages.js';

for (const [path, text] of Object.entries(referencePages(commands))) {
  writeFileSync(new URL(`../${path}`, import.meta.url), text);
}
