// Makes dist/ a package: the build, and the type declarations, which take too long to make before every test run.
import { execFileSync } from 'node:child_process';
import { existsSync, lstatSync, mkdirSync, realpathSync, rmSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import './build.mjs';

function declareTypes() {
  // A new build empties dist/.
  if (existsSync('dist/.declared')) return;
  const flags = '--noEmit false --noCheck --declaration --emitDeclarationOnly --outDir dist'.split(' ');
  execFileSync(process.execPath, ['node_modules/typescript/bin/tsc', ...flags], { stdio: ['ignore', 2, 2] });
  writeFileSync('dist/.declared', '');
}

/**
 * For `npm install --global GIT-URL`, npm runs a second install in its temporary clone. That one inherits --global, and
 * so puts a link to the clone where the first is about to unpack the package. Nothing else has been unpacked there
 * yet, because npm begins with a package that has `bundleDependencies`: that is why package.json lists one.
 */
function unlinkClone() {
  const { _PACOTE_NO_PREPARE_: cloned, npm_config_global_prefix: prefix } = process.env;
  if (!cloned || !prefix) return;
  const target = join(prefix, process.platform === 'win32' ? '' : 'lib', 'node_modules', 'haulout');
  if (!lstatSync(target, { throwIfNoEntry: false })?.isSymbolicLink()) return;
  if (!existsSync(target) || realpathSync(target) !== realpathSync('.')) return;
  rmSync(target);
  mkdirSync(target);
}

declareTypes();
unlinkClone();
