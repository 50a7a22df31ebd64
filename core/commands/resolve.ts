import { didYouMean } from '../base/input/suggest.js';
import { ownValue } from '../base/object.js';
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

/** What a run's commands are resolved against. */
export interface Scope {
  commands?: Record<string, Command>;
  node: string;
  /** The run's own values. They apply to every command that declares them. */
  params?: Values;
}

/** The names of the params that a step's command declares. */
export const paramsOf = ({ commands }: Scope, { name }: CommandCall): string[] =>
  Object.keys(ownValue(commands, name)?.params ?? {});

/** Whether a value would put `.` or `..` into the URL. Percent-encoding leaves dots as they are. */
const isPathTraversal = (url: string, name: string, value: string | undefined): boolean =>
  (value === '.' || value === '..') && placeholdersIn(url).includes(name);

/** Finds a step's command in the settings and fills in its placeholders, or gives all that prevents that. */
export function resolveCommand(scope: Scope, step: CommandCall): { command: ResolvedCommand } | { problems: string[] } {
  const { name } = step;
  const found = ownValue(scope.commands, name);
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
    const value = ownValue(step.params, key) ?? ownValue(scope.params, key) ?? param.default;
    const problem =
      http && isPathTraversal(http.url, key, value) ? 'must not be "." or ".."' : paramProblem(param, value);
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
