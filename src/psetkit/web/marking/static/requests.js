// Requests to the server. The numbered ones are safe to send again, since it carries each out only once.

const PATIENCE_MILLISECONDS = 15000;
const PAUSES_MILLISECONDS = [300, 1000];
const PAGE = crypto.randomUUID();
let sent = 0;

/** The server heard the request, and did not carry it out. */
export class Refused extends Error {}
/** There was no reply, so the request may or may not have been carried out. */
export class Unanswered extends Error {}

export async function request(url, body, options = {}) {
  const headers = { Accept: "application/json", "Content-Type": "application/json" };
  let response, reply;
  try {
    response = await fetch(url, { headers, ...(body && { method: "POST", body: JSON.stringify(body) }), ...options });
    reply = await response.json();
  } catch {
    throw new Unanswered("The server does not answer. Check that psetkit mark, and any tunnel, is still running.");
  }
  if (!response.ok) throw new Refused(reply.error);
  return reply;
}

export async function numberedRequest(url, body) {
  const numbered = `${url}?page=${PAGE}&number=${++sent}`;
  const attempt = () => request(numbered, body, { signal: AbortSignal.timeout(PATIENCE_MILLISECONDS) });
  for (const pause of PAUSES_MILLISECONDS) {
    try {
      return await attempt();
    } catch (error) {
      if (error instanceof Refused) throw error;
      await new Promise((resolve) => setTimeout(resolve, pause));
    }
  }
  return attempt();
}
