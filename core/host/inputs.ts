// The input of each workflow that checks or changes containerd.
import * as z from 'zod';
import { nodeFields, retryOf } from '../run/inputs.js';
import { registrySchema } from './registry.js';
import { runtimeSchema } from './runtime.js';

export const checkRuntimeInput = z.strictObject({
  ...nodeFields,
  runtime: runtimeSchema.optional().describe('Handlers to compare with. Default: those that the host has saved.'),
});

export const restartRuntimeInput = z.strictObject({ ...nodeFields, retryOf });

export const applyRuntimeInput = restartRuntimeInput.extend({
  runtime: runtimeSchema.describe('The handlers to add, change or remove.'),
});

export const applyRegistryInput = restartRuntimeInput.extend({
  registry: registrySchema.describe('The mirrors to add, change or remove.'),
});
