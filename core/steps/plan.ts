// What can be known about a run's steps before any of them runs.
import { invalidInput } from '../base/errors.js';
import { didYouMean } from '../base/input/suggest.js';
import { paramsOf, resolveCommand, type ResolvedCommand } from '../commands/resolve.js';
import type { Command } from '../commands/settings.js';
import type { Values } from '../commands/template.js';
import { HOST_STEPS_OFF, type HostPolicy } from '../host/policy.js';
import type { Step } from './index.js';
import type { StepRecord } from './result.js';

type Section = StepRecord['section'];

export interface PlannedStep {
  section: Section;
  /** Where it is in the plan, such as `work[1]`. */
  place: string;
  step: Step;
  /** For a command step. */
  command?: ResolvedCommand;
}

const SECTIONS = ['before', 'work', 'finally'] as const;

export const inSection = (steps: PlannedStep[], wanted: Section): PlannedStep[] =>
  steps.filter(({ section }) => section === wanted);

/** Whether the step runs on the node's machine, through the host program. */
export const isOnHost = ({ step, command }: PlannedStep): boolean =>
  Boolean(step.runtime ?? step.registry ?? step.reboot ?? command?.host);

/** Lists every step in order, with its command resolved. Throws one error that names all that is wrong with them. */
export function planSteps(
  { commands, host }: { commands?: Record<string, Command>; host?: HostPolicy },
  plan: Record<Section, Step[]>,
  { node, params }: { node: string; params?: Values },
): PlannedStep[] {
  const scope = { commands, node, params };
  const problems: string[] = [];
  const steps = SECTIONS.flatMap((section) =>
    plan[section].map((step, index): PlannedStep => {
      const place = `${section}[${index}]`;
      const resolved = step.command && resolveCommand(scope, step.command);
      if (!resolved || 'command' in resolved) return { section, place, step, ...resolved };
      problems.push(...resolved.problems.map((problem) => `${place}: ${problem}`));
      return { section, place, step };
    }),
  );
  const known = steps.flatMap(({ step }) => (step.command ? paramsOf(scope, step.command) : []));
  for (const name of Object.keys(params ?? {}).filter((each) => !known.includes(each))) {
    problems.push(`params: no command of this run takes "${name}" (${didYouMean(name, known)})`);
  }
  const onHost = steps.filter(isOnHost).map(({ place }) => place);
  if (onHost.length > 0 && !host?.enabled) problems.push(`${onHost.join(', ')}: ${HOST_STEPS_OFF}`);
  if (problems.length === 0) return steps;
  throw invalidInput(problems.join('; '));
}
