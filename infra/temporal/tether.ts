// tether PROGRAM ARGS...: runs a program for only as long as the parent lives, even if that gets SIGKILL.
import { spawn } from 'node:child_process';

const [program = '', ...args] = process.argv.slice(2);
const child = spawn(program, args, { stdio: ['ignore', 'inherit', 'inherit'] });
child.on('exit', (code) => process.exit(code ?? 1));
// The parent holds the other end of stdin, and the system closes that however the parent ends.
process.stdin.on('close', () => child.kill('SIGKILL')).resume();
for (const signal of ['SIGINT', 'SIGTERM'] as const) process.on(signal, () => child.kill(signal));
