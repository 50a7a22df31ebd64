import type { ChildProcess } from 'node:child_process';
import pLimit from 'p-limit';
import type { Argv } from '../../programs/command.js';
import { waitFor } from '../../temporal/wait.js';
import { RESTART_MS, spawnLogged } from '../service.js';

interface UnitOptions {
  argv: Argv;
  logFile: string;
  /** Whether a started process serves yet, as with Type=notify. Default: at once. */
  serves?: () => Promise<boolean>;
  onCrash: () => void;
}

const STOP_MS = 10_000;

/** Like a systemd service with Restart=always and KillMode=process: containers outlive containerd. */
export class Unit {
  private running?: { child: ChildProcess; exited: Promise<void> };
  private restart?: NodeJS.Timeout;
  private wanted = false;
  /** Runs starts and stops one after another. */
  private readonly enqueue = pLimit(1);

  constructor(private readonly options: UnitOptions) {}

  get state(): 'active' | 'activating' | 'inactive' {
    if (this.running) return 'active';
    return this.wanted ? 'activating' : 'inactive';
  }

  /** Starts the unit, and returns whether it came up. */
  start(): Promise<boolean> {
    return this.enqueue(async () => {
      this.wanted = true;
      const started = this.running ?? this.spawn();
      const { serves } = this.options;
      const settled = async (): Promise<boolean> => this.running !== started || !serves || serves();
      await waitFor('the unit to start', settled, { everyMs: 50, timeoutMs: 90_000 });
      return this.running === started;
    });
  }

  stop(): Promise<void> {
    return this.enqueue(async () => {
      this.wanted = false;
      clearTimeout(this.restart);
      if (!this.running) return;
      const { child, exited } = this.running;
      const timer = setTimeout(() => child.kill('SIGKILL'), STOP_MS);
      child.kill('SIGTERM');
      await exited;
      clearTimeout(timer);
    });
  }

  private spawn(): NonNullable<Unit['running']> {
    clearTimeout(this.restart);
    const child = spawnLogged(this.options.argv, this.options.logFile, { cwd: '/', detached: true });
    const exited = new Promise((resolve) => child.on('exit', resolve).on('error', resolve)).then(() => {
      this.running = undefined;
      if (!this.wanted) return;
      this.options.onCrash();
      this.restart = setTimeout(() => this.spawn(), RESTART_MS);
    });
    this.running = { child, exited };
    return this.running;
  }
}
