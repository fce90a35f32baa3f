// Stops a build on a Node that its tools do not support, before they fail with a message that does not say so.

/** Those of Rolldown and Vite. The built package needs less: see `engines` in package.json. */
export function canBuildOn(version) {
  const [major, minor] = version.split('.').map(Number);
  return (major === 20 && minor >= 19) || (major === 22 && minor >= 12) || major > 22;
}

export function checkNode() {
  if (canBuildOn(process.versions.node)) return;
  console.error(
    `Building sparsolve needs Node 20.19 or a later 20, or 22.12 or later, but this is ${process.versions.node}. ` +
      'The tarball that "npm pack" makes with such a Node runs on 20.5 and later.',
  );
  process.exit(1);
}
