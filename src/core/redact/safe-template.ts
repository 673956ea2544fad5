export { ENCODED, safeTemplate } from './log-lines.ts';
