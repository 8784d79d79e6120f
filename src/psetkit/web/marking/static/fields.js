// The fields in which a marker types: comment, adjustment or score, and an override's reason.
//
// Every keystroke is kept as a draft until the server has it. What is typed while the next answer is on its way
// belongs to that answer.

import { $, make } from "./dom.js";
import { draft, forget, keep, listDrafts } from "./drafts.js";
import { request } from "./requests.js";
import { destinations } from "./turns.js";
import { api, ids, question, view } from "./view.js";

const FIELDS = ["adjustment", "reason", "comment"].filter($);
const SHOWN_COMMENTS = 6;
const PREVIEW_MILLISECONDS = 200;

/** The field that has the keyboard, and whose draft it holds. That does not change in mid-sentence. */
let writing = null;
let previewed = "";
let isPreviewing = false;

/** Owners of other drafts that are in use, and so need no mention. */
export const inUse = new Set();

const answerOwner = () => (view.mark ? `${question.id}/${ids()[0]}` : `ahead/${question.id}`);
const newOwner = () => destinations().at(-1) ?? answerOwner();
const ownerOf = (field) => (writing?.field === field ? writing.owner : newOwner());

/** The text that waits to be saved with the answer on the screen, if there is any. */
export const unsaved = (field) => (view.mark ? draft(answerOwner(), field)?.text : undefined);
export const hasUnsaved = () => FIELDS.some((field) => unsaved(field) !== undefined);
export const discard = (field) => forget(ownerOf(field), field);

/** A field's text as the gradebook has it. */
export function saved(field) {
  const { mark, score } = view;
  if (field !== "adjustment") return mark?.[field] ?? "";
  if (question.automatic) return String(score ?? "");
  return mark?.adjustment && !mark.outside ? String(mark.adjustment) : "";
}

/** Drops the draft that the server now has, unless more has been typed since. */
export function confirmSaved(field, text) {
  const typed = draft(answerOwner(), field);
  if (!typed) return;
  if (typed.text === text) forget(typed.owner, field);
  else keep({ ...typed, base: saved(field) });
}

/** Moves a draft that no longer suits this answer to the list of what is not saved. */
export function setAside(field) {
  const typed = draft(answerOwner(), field);
  if (!typed) return;
  forget(typed.owner, field);
  keep({ ...typed, owner: `ahead/${crypto.randomUUID()}` });
}

/** Keeps a field's text as a draft, with the saved text that it began from as its `base`. */
export function type(field, text, owner = ownerOf(field)) {
  const isHere = owner === answerOwner() && view.mark;
  const base = draft(owner, field)?.base ?? (isHere ? saved(field) : "");
  const href = location.pathname + (isHere ? location.search : "");
  keep({ owner, field, text, base, href, title: question.title });
  drawFields();
}

/** One comment's lines, and then those of another that are new. */
export function withLines(comment, added, known = "") {
  const old = [...comment.split("\n"), ...known.split("\n")];
  return [comment, ...added.split("\n").filter((line) => !old.includes(line))].filter(Boolean).join("\n");
}

/** Gives the answer that has just been drawn what was typed for it, here or on an earlier visit. */
export function receiveDrafts(destination) {
  if (!view.mark) return;
  const comment = draft(answerOwner(), "comment");
  if (comment && comment.base !== saved("comment")) {
    keep({ ...comment, base: saved("comment"), text: withLines(saved("comment"), comment.text, comment.base) });
  }
  if (writing?.owner === destination) writing.owner = answerOwner();
  for (const field of FIELDS) adopt(draft(destination, field));
  for (const field of FIELDS) if (writing?.field !== field) confirmSaved(field, saved(field));
}

/** Moves a draft to the answer on the screen. A comment goes below the one that is there. */
function adopt(typed) {
  if (!typed) return;
  const { field, text } = typed;
  const before = unsaved(field) ?? saved(field);
  if (field !== "comment") setAside(field);
  type(field, field === "comment" && before ? `${before}\n${text}` : text, answerOwner());
  forget(typed.owner, field);
}

export function drawFields() {
  for (const field of FIELDS) {
    const owner = ownerOf(field);
    const typed = draft(owner, field);
    const text = typed?.text ?? (owner === answerOwner() ? saved(field) : "");
    $(field).classList.toggle("unsaved", Boolean(typed));
    if ($(field).value === text) continue;
    $(field).value = text;
    if (!typed && field === "adjustment" && writing?.field === field) $(field).select();
  }
  if (!$("comments").contains(document.activeElement)) drawEarlierComments();
  drawPreview();
  const owners = new Set([view.mark && answerOwner(), writing?.owner, ...destinations(), ...inUse]);
  listDrafts(({ owner }) => owners.has(owner), buttonFor);
}

/** What the list of unsaved text offers to do with a draft, if anything. */
function buttonFor(typed) {
  if (typed.owner.startsWith(`item/${question.id}/`)) return make("span", { className: "quiet" }, "N, or its pencil, opens it.");
  if (!typed.owner.startsWith("ahead/") || !view.mark || !FIELDS.includes(typed.field)) return null;
  const onclick = () => {
    adopt(typed);
    $(typed.field).focus();
  };
  return make("button", { onclick }, "Use here");
}

function drawEarlierComments() {
  const lines = $("comment").value.split("\n");
  const begun = isBegun() ? lines.at(-1).toLowerCase() : "";
  const offered = view.comments.filter((text) => !lines.includes(text) && text.toLowerCase().includes(begun));
  const row = (text) => make("li", {}, make("button", { title: text }, text));
  $("comments").replaceChildren(...offered.slice(0, SHOWN_COMMENTS).map(row));
}

const isBegun = () => writing?.field === "comment" && Boolean(draft(writing.owner, "comment"));

/** Adds a line that was used before. It completes the line that was being typed, if that is how it was found. */
export function reuse(line) {
  const lines = $("comment").value.split("\n");
  if (isBegun() && line.toLowerCase().includes(lines.at(-1).toLowerCase())) lines.pop();
  type("comment", [...lines.filter(Boolean), line].join("\n"));
}

/** Shows the marker's words as the server will render them for the student. One request is out at a time. */
async function drawPreview() {
  const words = () => [$("reason")?.value, $("comment").value].filter(Boolean).join("\n");
  if (!words()) {
    previewed = "";
    return $("preview").replaceChildren();
  }
  if (isPreviewing || words() === previewed) return;
  isPreviewing = true;
  await new Promise((resolve) => setTimeout(resolve, PREVIEW_MILLISECONDS));
  const text = words();
  const { html } = await request(api("preview"), { text, ids: ids() }).catch(() => ({ html: "" }));
  $("preview").innerHTML = html; // Sanitised by the server.
  if (writing?.field === "comment") $("preview").scrollIntoView({ block: "nearest" });
  [previewed, isPreviewing] = [text, false];
  drawPreview();
}

/** The list of earlier comments counts as part of the comment's field. */
export const fieldOf = (element) => ($("comments").contains(element) ? "comment" : FIELDS.find((id) => $(id) === element));

/** Calls `left` with a field's name and its draft when the keyboard leaves it. */
export function watchFields(left) {
  $("words").addEventListener("focusin", ({ target }) => {
    const field = fieldOf(target);
    if (!field || writing?.field === field) return;
    writing = { field, owner: newOwner() };
    drawFields();
  });
  $("words").addEventListener("focusout", ({ relatedTarget }) => {
    // Turning to another window is no sign that the text is complete.
    if (!writing || fieldOf(relatedTarget) === writing.field || fieldOf(document.activeElement) === writing.field) return;
    const { field, owner } = writing;
    const typed = draft(owner, field);
    writing = null;
    if (typed && owner === newOwner()) left(field, typed.text);
    drawFields();
  });
  $("words").addEventListener("input", ({ target }) => type(target.id, target.value));
  // Keeps the focus, and so the list, as it is until the click lands.
  $("comments").addEventListener("mousedown", (event) => event.preventDefault());
}
