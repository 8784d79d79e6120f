// The dialog that adds, changes or removes a rubric item. What is typed in it is kept as drafts until it is saved.

import { $, say } from "./dom.js";
import { allDrafts, forget, keep } from "./drafts.js";
import { drawFields, inUse } from "./fields.js";
import { draw, send } from "./saving.js";
import { isBusy, Stop, take } from "./turns.js";
import { ids, question, view } from "./view.js";

const FIELDS = ["text", "points", "missed", "note", "extra"];
const NEW = { text: "", points: "", missed: "", note: "", extra: false };
const form = $("item").querySelector("form");

const draftsOf = (owner) => allDrafts().filter((each) => each.owner === owner);
const read = (field) => (field === "extra" ? form.elements.extra.checked : form.elements[field].value);

function write(field, value) {
  form.elements[field][field === "extra" ? "checked" : "value"] = value;
}

function dropDrafts(owner) {
  for (const { field } of draftsOf(owner)) forget(owner, field);
}

/** Opens the dialog on an item, or on a new one, with anything that was typed for it before and not saved. */
export function editItem(item) {
  if (!isBusy()) inUse.clear();
  const prefix = `item/${question.id}/${item?.id ?? "new"}/`;
  const earlier = allDrafts().find(({ owner }) => owner.startsWith(prefix) && !inUse.has(owner));
  const owner = earlier?.owner ?? prefix + crypto.randomUUID();
  inUse.add(owner);
  for (const field of FIELDS) write(field, (item ?? NEW)[field]);
  for (const { field, value } of draftsOf(owner)) write(field, value);
  $("remove").hidden = !item;
  say("item-uses", item ? `Answers that have it, and will follow: ${item.uses}.` : "");
  say("item-now", item && earlier ? `This has what you typed before. The item now reads: “${item.text}” (${item.points}).` : "");
  form.oninput = ({ target: { name: field } }) => {
    const text = field === "extra" ? "" : read(field);
    keep({ owner, field, text, value: read(field), href: location.pathname, title: `the rubric of ${question.title}` });
  };
  form.onsubmit = ({ submitter: { value: button } }) => {
    if (button === "cancel") return dropDrafts(owner);
    const changed = FIELDS.filter((field) => !item || String(read(field)) !== String(item[field]));
    const changes = button === "remove" ? { removed: true } : Object.fromEntries(changed.map((field) => [field, read(field)]));
    take("the rubric item", () => saveItem(item, changes, owner), "item");
  };
  $("item").showModal();
  drawFields();
}

async function saveItem(seen, changes, owner) {
  const item = seen ? view.rubric.find(({ id }) => id === seen.id) : NEW;
  if (seen && (!item || Object.keys(changes).some((field) => item[field] !== seen[field]))) {
    throw new Stop("That rubric item changed while you had it open.");
  }
  const { id, text, points, missed, note, extra, removed } = { ...item, ...changes };
  const { rubric_version, versions } = view;
  const fields = { id, text, points: Number(points), missed, note, extra, removed, uses: seen?.uses };
  const reply = await send("item", { rubric_version, ids: ids(), ...fields });
  dropDrafts(owner);
  // With the versions that the marker saw, so that a colleague's change meanwhile is not taken as seen.
  draw({ ...reply, versions });
  say("message", `The rubric is saved. Marks that followed: ${reply.followed}.`);
}

/** Lets the drafts of a dialog that is closed, and whose item is not on its way to the server, be listed. */
export function releaseItemDrafts() {
  if (!$("item").open) inUse.clear();
}
