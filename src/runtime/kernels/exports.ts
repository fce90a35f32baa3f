/** What the host calls in every module that has tasks. Such a module exports all of this beside its own functions. */
export { setOwner, takeShortage } from './heap';
export { abandon, closeJob, offerJob, openJob, progressOfJob, serve, shortageOfJob, workOnJob } from './jobs';
