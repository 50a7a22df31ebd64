import { project } from '../../jest.config.js';

export default { ...project('release'), rootDir: '../..' };
