// npm run histories
import { useWorld } from '../support/world.js';
import { useRecorder } from './recorder.js';
import { checks } from './scenarios/checks.js';
import { drains } from './scenarios/drains.js';
import { endings } from './scenarios/endings.js';
import { isolation } from './scenarios/isolation.js';
import { lifecycle } from './scenarios/lifecycle.js';
import { steps } from './scenarios/steps.js';
import { triggers } from './scenarios/triggers.js';

const recorder = useRecorder(useWorld({ sandbox: { nodes: 1 } }));
// The checks go first, since the clean-up after a borrowed namespace takes two minutes to end.
for (const scenarios of [checks, lifecycle, drains, endings, steps, isolation, triggers]) scenarios(recorder);
recorder.save();
