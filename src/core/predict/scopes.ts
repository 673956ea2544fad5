export { countsPods } from '../kinds/definitions/quota.ts';
