// Does on the web page what form_lookup.py does in a notebook.
function spelling(typed) {
  const text = typed.normalize("NFKC").toLowerCase().replace(/[\s\u200b-\u200f\ufeff]/g, "");
  return /^[0-9-]+$/.test(text) ? text.replaceAll("-", "").replace(/^0+/, "") : text;
}

function codesOf(key) {
  let number = 0xcbf29ce484222325n;
  for (const byte of new TextEncoder().encode(`${key} has which form?`)) {
    number = BigInt.asUintN(64, (number ^ BigInt(byte)) * 0x100000001b3n);
  }
  return Array.from({ length: 65 }, (_, bits) => String((2n ** 64n + number) >> BigInt(64 - bits)));
}

function formOf(typed, { forms }) {
  const key = spelling(typed);
  return [...codesOf(key), ...codesOf(spelling(key.split("@")[0]))].map((code) => forms[code]).find(Boolean);
}

for (const finder of document.querySelectorAll("form[data-table]")) {
  const table = JSON.parse(finder.dataset.table);
  const [input, answer] = [finder.querySelector("input"), finder.querySelector("[role=status]")];
  finder.hidden = false;
  input.addEventListener("input", () => answer.replaceChildren());
  finder.addEventListener("submit", (event) => {
    event.preventDefault();
    const form = formOf(input.value, table) ?? "unknown";
    answer.replaceChildren(finder.querySelector(`template[data-form="${form}"]`).content.cloneNode(true));
    answer.querySelector("code").textContent = input.value.trim();
  });
}
