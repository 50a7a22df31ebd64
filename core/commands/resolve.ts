import { didYouMean } from '../base/input/suggest.js';
import { paramProblem } from './params.js';
import { type Command, DEFAULT_TIMEOUT } from './settings.js';
import { fill, fillAll, placeholdersIn, type Values } from './template.js';

/** A command with its values filled in. */
export type ResolvedCommand = Omit<Command, 'params'> & { name: string; timeout: string; values: Values };

/** A step's use of a command. */
interface CommandCall {
  name: string;
  params?: Values;
}

export interface Scope {
  commands?: Record<string, Command>;
  node: string;
  /** The run's own, for every command that declares them. */
  params?: Values;
}

const own = <T>(record: Record<string, T> | undefined, key: string): T | undefined =>
  record && Object.hasOwn(record, key) ? record[key] : undefined;

export const paramsOf = ({ commands }: Scope, { name }: CommandCall): string[] =>
  Object.keys(own(commands, name)?.params ?? {});

/** Encoding leaves dots as they are, and a server would read these as steps along its path. */
const climbs = (url: string, name: string, value: string | undefined): boolean =>
  (value === '.' || value === '..') && placeholdersIn(url).includes(name);

export function resolveCommand(scope: Scope, step: CommandCall): { command: ResolvedCommand } | { problems: string[] } {
  const { name } = step;
  const found = own(scope.commands, name);
  if (!found) {
    return {
      problems: [`the settings have no command "${name}" (${didYouMean(name, Object.keys(scope.commands ?? {}))})`],
    };
  }
  const { params = {}, repeatable, timeout, host, job, http } = found;
  const known = Object.keys(params);
  const problems = Object.keys(step.params ?? {})
    .filter((key) => !known.includes(key))
    .map((key) => `${name} has no param "${key}" (${didYouMean(key, known)})`);
  const values: Values = {};
  for (const [key, param] of Object.entries(params)) {
    const value = own(step.params, key) ?? own(scope.params, key) ?? param.default;
    const problem = http && climbs(http.url, key, value) ? 'must not be "." or ".."' : paramProblem(param, value);
    if (problem) problems.push(`the param "${key}" of ${name} ${problem}`);
    values[key] = value ?? '';
  }
  if (problems.length > 0) return { problems };
  const all = { ...values, node: scope.node };
  return {
    command: {
      name,
      values,
      repeatable,
      timeout: timeout ?? DEFAULT_TIMEOUT[http ? 'http' : 'program'],
      ...fillAll({ host, job }, all),
      http: http && { ...fillAll(http, all), url: fill(http.url, all, encodeURIComponent) },
    },
  };
}
