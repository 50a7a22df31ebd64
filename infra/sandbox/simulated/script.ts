// Predicts what a container's command would do, for a small subset of the shell. Nothing here executes anything.

/** What a command would do. One that never ends takes Infinity seconds. */
export interface Script {
  seconds: number;
  exitCode: number;
  output: { second: number; line: string }[];
  /** False where the command was too complex to read, and only passes for a success. */
  understood: boolean;
}

export const NOT_RUN = 'Simulated: this command was not run, and counts as a success.';

type Step = { joiner: string; words: string[] };

const UNIT_SECONDS: Record<string, number> = { '': 1, s: 1, m: 60, h: 3600, d: 86_400 };
const TOKEN = /[ \t]*(?:(&&|\|\||[;\n])|(1?>&2)|((?:'[^']*'|"[^"$`\\]*"|[^\s'"$`\\;&|<>()#*?{}])+))/gy;

const programOf = (word = ''): string => word.slice(word.lastIndexOf('/') + 1);

/** Splits a script into simple commands. Gives undefined for any syntax beyond words, quotes, >&2, ;, && and ||. */
function parseShell(source: string): Step[] | undefined {
  const steps: Step[] = [{ joiner: ';', words: [] }];
  let read = 0;
  for (const [token, joiner, , word] of source.matchAll(TOKEN)) {
    read += token.length;
    // A line may break after a joiner.
    if (joiner && steps.at(-1)?.words.length) steps.push({ joiner, words: [] });
    if (word) steps.at(-1)?.words.push(word.replace(/'([^']*)'|"([^"]*)"/g, '$1$2'));
  }
  return source.slice(read).trim() ? undefined : steps.filter(({ words }) => words.length > 0);
}

function sleepSeconds(duration: string): number | undefined {
  if (/^inf(inity)?$/.test(duration)) return Infinity;
  const [, number, unit = ''] = /^(\d+(?:\.\d+)?|\.\d+)([smhd]?)$/.exec(duration) ?? [];
  return number === undefined ? undefined : Number(number) * (UNIT_SECONDS[unit] ?? 1);
}

/** Adds one simple command to the script, and returns what comes next. */
function simulateCommand(script: Script, [program, ...args]: string[]): 'next' | 'exit' | 'unknown' {
  const name = programOf(program);
  const [only = ''] = args;
  if (name === 'exit' && args.length <= 1 && /^\d{0,9}$/.test(only)) {
    if (only) script.exitCode = Number(only) % 256;
    return 'exit';
  }
  const seconds = name === 'sleep' && args.length === 1 ? sleepSeconds(only) : undefined;
  if (seconds !== undefined) script.seconds += seconds;
  else if (name === 'echo') script.output.push({ second: script.seconds, line: args.join(' ') });
  else if (!['true', ':', 'false'].includes(name)) return 'unknown';
  script.exitCode = name === 'false' ? 1 : 0;
  return 'next';
}

function simulateSteps(steps: Step[], stopOnFailure: boolean): Script | undefined {
  const script: Script = { seconds: 0, exitCode: 0, output: [], understood: true };
  for (const [index, { joiner, words }] of steps.entries()) {
    if (joiner === (script.exitCode === 0 ? '||' : '&&')) continue;
    const next = simulateCommand(script, words);
    if (next === 'unknown') return undefined;
    const tested = ['&&', '||'].includes(steps[index + 1]?.joiner ?? '');
    if (next === 'exit' || (stopOnFailure && script.exitCode !== 0 && !tested)) break;
  }
  return script;
}

/** Predicts a command's duration, output and exit code. No command means a server that never ends. */
export function readCommand(argv: string[]): Script {
  if (argv.length === 0) return { seconds: Infinity, exitCode: 0, output: [], understood: true };
  const [program, flags = '', source = ''] = argv;
  const shell = ['sh', 'ash', 'bash'].includes(programOf(program)) && ['-c', '-ec', '-ce'].includes(flags);
  const steps = shell ? parseShell(source) : [{ joiner: ';', words: argv }];
  const script = steps && simulateSteps(steps, shell && flags.includes('e'));
  return script ?? { seconds: 0, exitCode: 0, output: [{ second: 0, line: NOT_RUN }], understood: false };
}
