// Prints the last line of .ci/run, and fails unless all is well. Usage: count.mjs OUTPUT-FOLDER SCRIPT...
import { existsSync, readdirSync, readFileSync } from 'node:fs';
import { join, resolve } from 'node:path';

const [folder, ...scripts] = process.argv.slice(2);
const read = (name) => (existsSync(join(folder, name)) ? readFileSync(join(folder, name), 'utf8') : '');

const failures = read('failed-steps').split('\n').filter(Boolean);
const filesRun = new Set();
let passed = 0;

for (const script of scripts) {
  const failuresBefore = failures.length;
  for (const { name, status, assertionResults } of JSON.parse(read(`${script}.json`) || '{}').testResults ?? []) {
    if (filesRun.has(name)) {
      failures.push(`${name} ran twice`);
      continue;
    }
    filesRun.add(name);
    // A skipped test counts as a failure.
    const notPassed = assertionResults.filter((test) => test.status !== 'passed');
    passed += assertionResults.length - notPassed.length;
    failures.push(...notPassed.map((test) => `${test.fullName} (${test.status})`));
    if (status === 'failed' && notPassed.length === 0) failures.push(`${name} failed outside its tests`);
  }
  if (read(`${script}.code`).trim() !== '0' && failures.length === failuresBefore) failures.push(`npm run ${script}`);
}

// A file with a mistyped tier belongs to no project.
for (const file of readdirSync('test', { recursive: true }).filter((name) => name.endsWith('.test.ts'))) {
  if (!filesRun.has(resolve('test', file))) failures.push(`test/${file} did not run`);
}

for (const failure of failures) console.log(`FAILED: ${failure}`);
console.log(`${passed} passed, ${failures.length} failed`);
process.exitCode = failures.length > 0 ? 1 : 0;
