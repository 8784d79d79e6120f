// Filters a list by words in any order, whatever their case, accents or punctuation.

import { $ } from "./dom.js";

// Letters that have no accent to take off, as they are typed on an English keyboard.
const PLAIN = { ø: "o", ł: "l", đ: "d", ð: "d", ħ: "h", ı: "i", ß: "ss", æ: "ae", œ: "oe", þ: "th", ς: "σ" };

function words(text) {
  const bare = text.normalize("NFKD").toLowerCase().replace(/[\p{M}'’ʼ]/gu, "");
  return bare.replace(/[^\0-\x7f]/g, (letter) => PLAIN[letter] ?? letter).match(/[\p{L}\p{N}]+/gu) ?? [];
}

function watch(filter) {
  const rows = [...document.querySelectorAll(".list tbody tr")].map((row) => {
    const own = words(`${row.innerText} ${row.dataset.people ?? ""}`);
    return { row, text: `${own.join(" ")} ${own.join("")}` };
  });
  const apply = () => {
    const wanted = words(filter.value);
    for (const { row, text } of rows) row.hidden = !wanted.every((word) => text.includes(word));
    $("nobody").hidden = !wanted.length || rows.some(({ row }) => !row.hidden);
  };
  filter.addEventListener("input", apply);
  apply();
}

if ($("filter")) watch($("filter"));
