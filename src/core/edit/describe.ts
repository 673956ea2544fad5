export { describeEdit, describeField } from '../verbs/describe.ts';
