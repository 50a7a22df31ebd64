import { existsSync, readdirSync, readFileSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { packagePath } from '../../activities/files/package.js';
import { referencePages } from '../../infra/reference/pages.js';

const read = (path) => readFileSync(packagePath(path), 'utf8');
const PAGES = ['README.md', ...readdirSync(packagePath('docs'), { recursive: true }).map((name) => join('docs', name))];

test.each(Object.entries(referencePages()).map(([path, text]) => ({ path, text })))(
  '$path is current; else run `npm run docs`',
  ({ path, text }) => {
    expect(read(path)).toBe(text);
  },
);

test('every link between pages leads somewhere', () => {
  const links = PAGES.filter((page) => page.endsWith('.md')).flatMap((page) =>
    [...read(page).matchAll(/\]\((?!https?:|#)([^)#]+)/g)].map(([, target]) => join(dirname(page), target)),
  );
  expect(links.length).toBeGreaterThan(10);
  expect(links.filter((path) => !existsSync(packagePath(path)))).toEqual([]);
});
