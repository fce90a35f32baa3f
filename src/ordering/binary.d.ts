export const BINARY: import('../runtime/modules.js').Binary;
