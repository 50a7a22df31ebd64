export const project = (name, more) => ({
  displayName: name,
  testMatch: [`<rootDir>/test/**/*.${name}.test.ts`],
  modulePathIgnorePatterns: ['<rootDir>/dist'],
  extensionsToTreatAsEsm: ['.ts'],
  moduleNameMapper: {
    // The build's copy leaves out the generated API, which every test file would load.
    '^\\./client-node\\.js$': '<rootDir>/dist/activities/clients/kubernetes/client-node.js',
    '^(\\.{1,2}/.*)\\.js$': '$1',
  },
  transform: { '\\.ts$': ['@swc/jest', { jsc: { target: 'es2022' } }] },
  ...more,
});

export const SHARED_SANDBOX = {
  globalSetup: '<rootDir>/test/support/global-setup.js',
  globalTeardown: '<rootDir>/test/support/global-teardown.js',
};

export const PACE = { testTimeout: 180_000, maxWorkers: 2 };

export default {
  ...PACE,
  projects: [
    // Pure rules, and code that needs nothing but this process.
    project('unit', { testMatch: ['<rootDir>/test/**/+([^.]).test.ts'] }),
    // Tests that start real programs of their own.
    project('system'),
    // Tests of the whole product, on a sandbox.
    project('cluster', SHARED_SANDBOX),
  ],
};
