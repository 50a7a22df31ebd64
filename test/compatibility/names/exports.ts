import { readdirSync, readFileSync } from 'node:fs';
import ts from 'typescript';
import { packagePath } from '../../../activities/clients/files/package.js';

/** Read from the source, since types are public too. */
function exportedBy(built: string): string[] {
  const file = packagePath(built.replace('./dist/', '').replace(/\.js$/, '.ts'));
  const program = ts.createProgram([file], { noResolve: true, noLib: true, types: [] });
  const checker = program.getTypeChecker();
  return checker.getExportsOfModule(checker.getSymbolAtLocation(program.getSourceFile(file))).map(({ name }) => name);
}

export function exportNames(): string[] {
  const { name: own, exports } = JSON.parse(readFileSync(packagePath('package.json'), 'utf8'));
  const modules = Object.entries<string>(exports).flatMap(([path, built]) => {
    const module = `export ${own}${path.slice(1)}`;
    return [module, ...(built.endsWith('.js') ? exportedBy(built).map((name) => `${module} ${name}`) : [])];
  });
  return [...modules, ...readdirSync(packagePath('dist/schemas')).map((file) => `JSON Schema ${file}`)];
}
