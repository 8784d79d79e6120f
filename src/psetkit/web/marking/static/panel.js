// Draws the panel beside the answer from what the server last said. Only sanitised `html` is set as markup.

import { $, make, say } from "./dom.js";
import { isTicked } from "./ticks.js";
import { isBeingEntered, isGuarded, precedent, question, view } from "./view.js";

export const pointsText = (value) => String(Math.round(value * 100) / 100);
const ROUNDING = 1e-6;
const LAST_NUMBER_KEY = 9;
const signed = (value) => `${value < 0 ? "−" : "+"}${pointsText(Math.abs(value))}`;

/** Draws the question's progress, and who else has this answer open. */
export function drawCompany({ progress, others = [] }) {
  Object.assign($("progress"), { max: progress.total || 1, value: progress.total ? progress.done : 1 });
  const count = progress.total ? `${progress.done} of ${progress.total} marked` : "None to check";
  $("count").textContent = progress.elsewhere ? `${count} in your share` : count;
  say("others", others.length ? `${others.join(" and ")} also ${others.length > 1 ? "have" : "has"} this answer open.` : "");
}

export function drawPanel() {
  const { mark, progress } = view;
  drawCompany(view);
  $("rubric").replaceChildren(...(question.automatic ? undecidedRows() : view.rubric.map(itemRow)));
  $("controls").disabled = $("answer").hidden = !mark;
  $("finished").hidden = Boolean(mark);
  const left = progress.total - progress.done;
  const empty = progress.elsewhere ? `Your share is marked. Still to mark in other shares: ${progress.elsewhere}` : "This question’s queue is empty";
  $("finished-title").textContent = left ? `No other answer is free. Still to mark: ${left}` : empty;
  const outOf = ` / ${pointsText(question.points)}${view.extra ? ` + ${pointsText(view.extra)} extra` : ""}`;
  $("score").replaceChildren(view.score == null ? "–" : pointsText(view.score), make("small", {}, outOf));
  const [text, look] = mark ? status() : ["", ""];
  say("status", text);
  $("status").className = `tag ${look}`;
  drawNote("notice", isBeingEntered() ? "" : view.notice);
  drawNote("guard", isGuarded() ? `Marked by ${view.colleagues.join(" and ")}.` : "");
  $("precedent").hidden = !precedent();
  say("private-reason", mark?.private_reason ? `Earlier reason, which the student does not see: ${mark.private_reason}` : "");
  $("reasons").replaceChildren(...(view.reasons ?? []).map(reasonRow));
  $("history").replaceChildren(...(view.history ?? []).map((line) => make("li", {}, line)));
}

function drawNote(id, text) {
  $(id).hidden = !text;
  $(id).firstChild.textContent = text ?? "";
}

/** The words and the colour of the tag beside the score. */
function status() {
  const { mark, pending, auto } = view;
  if (isBeingEntered()) return ["Saved; final on → or Enter", "accent"];
  if (pending) return ["To mark", "warn"];
  if (mark.outside) return ["Marked in the formgrader", "good"];
  if (mark.marked) return [question.automatic && auto !== null ? `Final; automatic was ${pointsText(auto)}` : "Final", "good"];
  return [question.automatic ? "Automatic" : "Left blank", ""];
}

/** The button that a number key presses: a rubric item, or a decision on undecided parts. */
function choice(key, html, value, pressed) {
  const button = make(
    "button",
    { className: "choice", ariaPressed: String(pressed) },
    make("kbd", {}, key <= LAST_NUMBER_KEY ? String(key) : "·"),
    make("span", { innerHTML: html }),
    make("b", {}, value),
  );
  button.dataset.choice = key;
  return button;
}

function undecidedRows() {
  const { mark, auto, undecided } = view;
  const given = (score) => mark.marked && Math.abs(mark.adjustment - score) < ROUNDING;
  const options = undecided ? [["Accept the undecided parts", auto + undecided], ["Reject them", auto]] : [];
  return options.map(([text, score], at) => make("li", {}, choice(at + 1, text, pointsText(score), given(score))));
}

function itemRow(item, at) {
  const html =
    item.html.text +
    (item.seed && item.position === null ? " <i>(no longer in the master)</i>" : "") +
    (item.note ? `<small>Markers only: ${item.html.note}</small>` : "");
  const value = `${signed(item.points)}${item.extra ? " extra" : ""}`;
  const button = choice(at + 1, html, value, Boolean(view.mark) && isTicked(view.mark, item));
  button.classList.toggle("in-precedent", Boolean(precedent()?.ticked.includes(item.id)));
  if (item.missed) button.title = `A student who misses this reads: ${item.missed}`;
  const edit = make("button", { className: "plain edit", title: "Edit this item", ariaLabel: "Edit this item" }, "✎");
  edit.dataset.edit = item.id;
  return make("li", {}, button, edit);
}

function reasonRow({ points, html, is_explained }) {
  const words = html ? make("span", { innerHTML: html }) : make("i", {}, is_explained ? "By your words below." : "No reason yet.");
  return make("li", { className: is_explained ? "" : "lacking" }, make("b", {}, signed(-points)), words);
}
