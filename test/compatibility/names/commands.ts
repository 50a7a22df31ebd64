import { Command } from 'commander';
import { commands } from '../../../cli/commands/index.js';
import type { Names } from './compare.js';

function namesOf(command: Command, path: string): Names {
  const { options, registeredArguments: args } = command;
  const usage = {
    required: options.filter(({ mandatory }) => mandatory).map(({ long }) => long),
    minItems: args.filter(({ required }) => required).length,
    maxItems: args.some(({ variadic }) => variadic) ? undefined : args.length,
  };
  const flags = options.flatMap(({ long, short, required, argChoices }) =>
    [long, short].filter(Boolean).map((flag) => [`flag ${path} ${flag}`, [{ takesValue: required, enum: argChoices }]]),
  );
  const below = command.commands.flatMap((child) =>
    [child.name(), ...child.aliases()].map((name) => namesOf(child, `${path} ${name}`)),
  );
  return Object.assign({ [`command ${path}`]: [usage] }, Object.fromEntries(flags), ...below);
}

export function commandNames(): Names {
  const program = new Command('haulout');
  for (const register of commands) register(program);
  return JSON.parse(JSON.stringify(namesOf(program, program.name())));
}
