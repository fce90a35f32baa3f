/** A test runs most code briefly, so optimizing it later saves an eighth of the time. Newer engines lack this flag. */
export const LATER_OPTIMIZATION = process.version.startsWith('v20.') ? ['--interrupt-budget=2000000'] : [];
