// What every page has: requests, documents that open in place, pictures that enlarge, and a filter for lists.

export async function request(url, body) {
  const headers = { Accept: "application/json", "Content-Type": "application/json" };
  const options = body ? { method: "POST", headers, body: JSON.stringify(body) } : { headers };
  const response = await fetch(url, options).catch(() => {
    throw new Error("The server does not answer. Check that psetkit mark, and any tunnel, is still running.");
  });
  const reply = await response.json();
  if (!response.ok) throw Object.assign(new Error(reply.error), { stale: response.status === 409 });
  return reply;
}

export function openDocuments() {
  for (const holder of document.querySelectorAll("details[open] > [data-document]")) {
    const url = holder.dataset.document;
    delete holder.dataset.document;
    request(url).then(
      (reply) => (holder.innerHTML = reply.html), // Sanitised by the server.
      (error) => (holder.textContent = error.message),
    );
  }
}

document.addEventListener("toggle", openDocuments, true);
openDocuments();

document.addEventListener("click", ({ target }) => {
  if (target.matches(".figures img")) target.classList.toggle("large");
  // Photos of paper are often on their side.
  if (target.matches("img.scan, .prose img")) target.dataset.turns = (Number(target.dataset.turns ?? 0) + 1) % 4;
});

document.getElementById("filter")?.addEventListener("input", ({ target }) => {
  const wanted = target.value.toLowerCase();
  for (const row of document.querySelectorAll(".list tbody tr")) {
    row.hidden = !row.textContent.toLowerCase().includes(wanted);
  }
});
