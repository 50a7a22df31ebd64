// npm run docs
import { writeFileSync } from 'node:fs';
import { packagePath } from '../../activities/files/package.js';
import { referencePages } from './pages.js';

for (const [path, text] of Object.entries(referencePages())) writeFileSync(packagePath(path), text);
