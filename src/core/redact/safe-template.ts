export { ENCODED, safeTemplate } from './private-key-lines.ts';
