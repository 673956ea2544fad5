export { redactAndCap } from './redact.ts';
