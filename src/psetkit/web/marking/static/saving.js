// Changes to the mark on the screen. Each of these runs in its turn.
//
// A mark is stored key by key, but is final only when the marker leaves the answer. So a run of keys that is cut
// short, by whatever cause, leaves a mark that waits in the queue, and never a score that nobody meant.

import { $, say } from "./dom.js";
import { confirmSaved, drawFields, saved, setAside, unsaved, withLines } from "./fields.js";
import { drawPanel, pointsText } from "./panel.js";
import { numberedRequest } from "./requests.js";
import { amended, BLANK, fullMarks, toggled } from "./ticks.js";
import { Hold, Stop } from "./turns.js";
import { api, isBeingEntered, isGuarded, question, setView, view, visit } from "./view.js";

/** Settles when the mouse has let go of the button that it is pressing, and its click has been heard. */
let clickEnded = Promise.resolve();

$("desk").addEventListener("pointerdown", ({ button, target }) => {
  if (button !== 0 || !target.closest("button")) return;
  const ends = ["pointerup", "pointercancel", "contextmenu"];
  clickEnded = new Promise((resolve) => ends.forEach((name) => addEventListener(name, () => setTimeout(resolve), { once: true })));
});

/** Sends a numbered request. Its reply waits for a click to end, since a click is lost if its button is redrawn or moves. */
export async function send(action, body) {
  const reply = await numberedRequest(api(action), body);
  await clickEnded;
  return reply;
}

export function draw(reply) {
  setView(reply);
  drawPanel();
}

/** Stops the marker if their number keys no longer mean what they did. */
export function requireSameRubric(before) {
  const meaning = (item) => item && JSON.stringify([item.id, item.text, item.points, item.extra]);
  if (before.some((item, at) => meaning(item) !== meaning(view.rubric[at]))) {
    throw new Stop("Someone has changed the rubric. Read it again before you go on.");
  }
}

/** Asks for something in a field, and holds whatever the marker was about to do. */
function hold(message, field) {
  return new Hold(message, () => {
    say("asking-text", message);
    $("asking").hidden = false;
    $("no-reason").hidden = field !== "comment";
    $("asking").scrollIntoView({ block: "nearest" });
    // They may be in mid-sentence, for the next answer.
    if (!document.activeElement.matches("input, textarea")) $(field).focus();
  });
}

/** Sends a change, and draws the reply. `texts` are the drafts that this saves, by field. */
async function change(action, body, { texts = {}, isEntering = true } = {}) {
  const { rubric, versions } = view;
  const reply = await send(action, { versions, ...body });
  visit.isEntering = isEntering;
  draw(reply);
  for (const [field, text] of Object.entries(texts)) confirmSaved(field, text);
  drawFields();
  requireSameRubric(rubric);
}

/** Stops the marker from changing a colleague's mark that they have not looked at. */
function requireUnguarded() {
  if (isGuarded()) throw new Stop(`This answer was marked by ${view.colleagues.join(" and ")}. Look at their mark before you change it.`);
}

function store(changes, texts) {
  const { marked, full, items, adjustment, comment, reason, outside, unfinished = true } = { ...view.mark, ...changes };
  const { rubric_version } = view;
  return change("mark", { rubric_version, marked, full, items, adjustment, comment, reason, outside, unfinished }, { texts });
}

export async function saveMark(changes, texts) {
  if (!view.mark) return;
  requireUnguarded();
  await store(changes, texts);
}

export async function toggle(id) {
  const item = view.rubric.find((each) => each.id === id);
  if (!view.mark) return;
  if (!item) throw new Stop("The rubric has no item with that number.");
  await saveMark(toggled(view.mark, view.rubric, item, question.points));
}

/** Accepts or rejects the parts that the checks left undecided. */
export async function decide(accepts) {
  if (!view.undecided) return;
  const adjustment = Math.min(question.points, view.auto + (accepts ? view.undecided : 0));
  const reason = unsaved("reason") ?? "";
  await saveMark({ ...BLANK, adjustment, reason }, { reason, adjustment: unsaved("adjustment") });
}

export const giveFull = () => view.mark && saveMark(fullMarks(view.mark, view.rubric));
export const giveZero = () => saveMark(BLANK);

/** Gives this answer a precedent's mark. */
export async function copy(seen, { withComment }) {
  if (!view.mark) return;
  if (!seen) throw new Stop("No mark is on offer to copy for this answer.");
  const { mark, rubric_version } = seen;
  if (rubric_version !== view.rubric_version) throw new Stop("The rubric has changed since that mark was shown.");
  const { full, items, adjustment, reason } = mark;
  const comment = withLines(view.mark.comment, withComment ? mark.comment : "");
  await saveMark({ ...BLANK, full, items, adjustment, reason, comment });
}

export async function clear() {
  const texts = question.automatic ? { adjustment: unsaved("adjustment") } : {};
  await saveMark({ marked: false }, texts);
  setAside("reason");
}

/** Takes on, as it is, a mark that waits for another look. */
export async function keepMark() {
  if (view.notice) await store({});
}

export async function saveComment() {
  const comment = unsaved("comment");
  if (comment === undefined) return;
  if (comment === saved("comment")) return confirmSaved("comment", comment);
  requireUnguarded();
  // A comment does not vouch for a mark that waits for another look.
  await change("comment", { comment }, { texts: { comment }, isEntering: visit.isEntering || !view.pending });
}

function numberIn(text) {
  const plain = text.trim().replace(/[−–]/, "-").replace(",", ".");
  if (!/^([+-]?(\d+\.?\d*|\.\d+))?$/.test(plain)) throw hold(`“${text}” is not a number. Type one such as 0.5.`, "adjustment");
  return Number(plain);
}

export async function saveAdjustment(text) {
  if (!view.mark) return;
  const adjustment = numberIn(text);
  if (adjustment === Number(saved("adjustment"))) return confirmSaved("adjustment", text);
  await saveMark(amended(view.mark, view.rubric, { adjustment }), { adjustment: text });
}

/** Saves an override, from the `score` and `reason` as typed. With its reason it is whole, and so is final at once. */
export async function saveOverride(score, reason) {
  if (!view.mark) return;
  if (!score.trim()) throw hold("Give the score that goes with this reason.", "adjustment");
  const adjustment = numberIn(score);
  if (view.auto !== null && !reason.trim()) throw hold("Give a reason for this score, or press Esc to drop it.", "reason");
  await saveMark({ ...BLANK, adjustment, reason, unfinished: !reason.trim() }, { adjustment: score, reason });
}

/** Saves all that is typed in the fields. */
export async function saveFields() {
  const [number, reason] = [unsaved("adjustment"), unsaved("reason")];
  await saveComment();
  if (!question.automatic) return number === undefined || saveAdjustment(number);
  if (number === undefined && !reason?.trim() && !view.mark?.reason) return confirmSaved("reason", reason);
  if (number === undefined && reason === undefined) return;
  // The score that is shown for undecided parts is nobody's choice.
  const shown = view.undecided && !view.mark.marked ? "" : saved("adjustment");
  await saveOverride(number ?? shown, reason ?? saved("reason"));
}

/** Does what must be done before the answer is left. Returns the versions to make final, if there are any. */
export async function readyToLeave({ withoutReason = false } = {}) {
  await saveFields();
  if (visit.isEntering && view.unexplained > 0 && !withoutReason) {
    const lost = `${pointsText(view.unexplained)} point${view.unexplained === 1 ? "" : "s"}`;
    throw hold(`Tell the student why they lost ${lost}. ↓ picks an earlier reason, and Enter goes on.`, "comment");
  }
  return isBeingEntered() ? view.versions : null;
}

export async function finish(options) {
  if (await readyToLeave(options)) await change("finish", {}, { isEntering: false });
}
