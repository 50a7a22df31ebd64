import { project } from '../../../jest.config.js';

export default {
  ...project('histories', { testMatch: ['<rootDir>/test/compatibility/histories/record.ts'] }),
  rootDir: '../../..',
  testTimeout: 180_000,
  verbose: true,
};
