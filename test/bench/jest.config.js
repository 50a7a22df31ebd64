import { project } from '../../jest.config.js';

// Jest only lends the benchmarks its set-up and clean-up. They run one at a time, and fail only on a wrong result.
export default {
  ...project('bench', { testMatch: ['<rootDir>/test/bench/*.bench.ts'] }),
  rootDir: '../..',
  maxWorkers: 1,
  testTimeout: 1_800_000,
  reporters: [['summary', { summaryThreshold: 0 }]],
};
