import { schemasOf } from '../../base/kinds.js';
import { alert } from './alert.js';
import { condition } from './condition.js';
import { join } from './join.js';
import { missingTaint } from './missing-taint.js';
import { request } from './request.js';
import { scheduleSchema } from './schedule.js';

/** The kinds of trigger whose events show on a Node. */
export const NODE_KINDS = { join, missingTaint, condition, request, alert };

/** The schema of every kind of trigger. */
export const TRIGGER_KINDS = { ...schemasOf(NODE_KINDS), schedule: scheduleSchema };
