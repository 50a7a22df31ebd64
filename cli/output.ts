import type { Failure } from '../core/base/errors.js';
import { terminalText } from '../core/base/escape.js';

/** Results go to stdout and progress to stderr. */
export class Output {
  constructor(readonly json: boolean) {}

  /** The command's result: the value with --json, else the text. */
  result(value: unknown, text: string): void {
    process.stdout.write(`${terminalText(this.json ? JSON.stringify(value, null, 2) : text)}\n`);
  }

  readonly progress = (text: string): void => {
    process.stderr.write(`${terminalText(text)}\n`);
  };

  failure(error: Failure): void {
    if (this.json) this.result({ error }, '');
    else this.progress(`${error.type}: ${error.message}`);
  }
}
