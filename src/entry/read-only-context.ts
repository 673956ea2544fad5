export { openReadOnlyContext } from './context.ts';
