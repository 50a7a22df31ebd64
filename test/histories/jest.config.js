import { project } from '../../jest.config.js';

export default {
  ...project('histories', { testMatch: ['<rootDir>/test/histories/record.ts'] }),
  rootDir: '../..',
  testTimeout: 180_000,
  verbose: true,
};
