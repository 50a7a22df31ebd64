import { chromium } from 'playwright-core';
import { findOnPath } from '../../infra/programs/search-path.js';

const executablePath = process.env.CHROMIUM || ['chromium', 'chromium-browser'].map(findOnPath).find(Boolean);

/** Without these, Chromium calls its makers' hosts at every start. */
const OFFLINE = ['--disable-background-networking', '--disable-component-update', '--disable-sync', '--disable-quic'];

/** A headless Chromium with an empty profile. The caller closes it. */
export const launchBrowser = () =>
  chromium.launch({ executablePath, args: [...OFFLINE, '--disable-gpu', '--no-first-run'] });

/** `describe`, for tests that need a browser. */
export const describeWithBrowser = (name, body) =>
  executablePath ? describe(name, body) : describe.skip(`${name} (skipped: no chromium on PATH or in CHROMIUM)`, body);
