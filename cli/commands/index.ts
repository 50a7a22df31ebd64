import type { Command } from 'commander';
import { sandbox } from './sandbox.js';

/** Every command, in the order of `--help`. */
export const commands: ((program: Command) => void)[] = [sandbox];
