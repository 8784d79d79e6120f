// What has been typed and is not in the gradebook yet. The browser stores it, so it outlasts a reload or a crash.
//
// A draft is the `text` of one `field` of one `owner`: an answer, an answer still on its way, or a rubric item.

import { $, make } from "./dom.js";

const PREFIX = `psetkit/${document.body.dataset.assignment}/`;
const keyOf = (owner, field) => `${PREFIX}${owner}/${field}`;

export const draft = (owner, field) => JSON.parse(localStorage.getItem(keyOf(owner, field)));
export const keep = (typed) => localStorage.setItem(keyOf(typed.owner, typed.field), JSON.stringify(typed));
export const forget = (owner, field) => localStorage.removeItem(keyOf(owner, field));

export function allDrafts() {
  const keys = Object.keys(localStorage).filter((key) => key.startsWith(PREFIX));
  return keys.sort().map((key) => JSON.parse(localStorage.getItem(key)));
}

/** Lists the drafts that are not `inHand`. `actionFor` may give a button that puts one to use. */
export function listDrafts(inHand = () => false, actionFor = () => null) {
  const rows = allDrafts().filter((each) => each.text.trim() && !inHand(each)).map((each) => {
    const discard = make("button", {}, "Discard");
    const text = make("span", {}, `Typed in ${each.title}, and not saved: `, make("q", {}, each.text));
    const row = make("p", { className: "note warn" }, text, actionFor(each) ?? make("a", { href: each.href }, "Open"), discard);
    discard.onclick = () => {
      forget(each.owner, each.field);
      row.remove();
    };
    return row;
  });
  $("unsaved")?.replaceChildren(...rows);
}
