// What the server last said: the question's rubric, and the answer on the screen with its mark.

import { $ } from "./dom.js";

const { dataset } = $("desk");
export const question = {
  id: dataset.question,
  title: dataset.title,
  points: Number(dataset.points),
  automatic: dataset.automatic === "1",
};
export const api = (action) => `/api/${question.id}/${action}`;

/** As `panel_state` makes it. There is no `mark` while no answer is open. */
export let view = { versions: {}, rubric: [], comments: [] };
export const setView = (reply) => (view = reply);
export const ids = () => Object.keys(view.versions);

/** What belongs to this visit to the answer. */
export const visit = {
  /** The marker has changed the mark, and has not been stopped since. Leaving then makes it final. */
  isEntering: false,
  /** The version of a colleague's mark that the marker has seen, and may change. */
  acknowledged: null,
  /** The most similar marked answer, as it was when this one was opened. */
  precedent: null,
};

/** The mark on offer to copy. There is none once the rubric has changed, since its ticks and score went by the old one. */
export const precedent = () => (visit.precedent?.rubric_version === view.rubric_version ? visit.precedent : null);

/** Whether the mark on the screen is this marker's, and becomes final when they leave. */
export const isBeingEntered = () => visit.isEntering && view.own_unfinished;

/** Whether it is a colleague's mark, which this marker has not yet asked to change. */
export const isGuarded = () => view.colleagues?.length > 0 && visit.acknowledged !== view.versions[ids()[0]];
