// CI runs only the first of the breaks. This keeps a rename from leaving the others without a place to apply.
import { readFileSync } from 'node:fs';
import { packagePath } from '../../activities/clients/files/package.js';
import { BREAKS } from './breaks.js';

test.each(BREAKS)('the break "$name" applies at exactly one place', ({ edit: [file, text] }) => {
  expect(readFileSync(packagePath('dist', file), 'utf8').split(text).length - 1).toBe(1);
});
