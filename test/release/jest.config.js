import { PACE, project, SHARED_SANDBOX } from '../../jest.config.js';

// Installs and set-ups, which would take CI past half an hour on two cores.
export default { ...project('release', SHARED_SANDBOX), ...PACE, rootDir: '../..' };
