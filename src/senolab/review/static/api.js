// Talking to the server. Every address starts with the token, as this script's own does.

export const address = (path) => new URL(`../${path}`, import.meta.url).href;

const UNANSWERED = "The server does not answer. Check that senolab review is still running.";

// An error's `status` is 0 where no answer came, so that the request may or may not have been done.
async function ask(path, options) {
  let reply, text;
  try {
    reply = await fetch(address(`api/${path}`), options);
    text = await reply.text();
  } catch {
    throw Object.assign(new Error(UNANSWERED), { status: 0 });
  }
  if (reply.ok) return JSON.parse(text);
  if (reply.status > 500) throw Object.assign(new Error(UNANSWERED), { status: 0 });
  const isJson = reply.headers.get("content-type")?.includes("json");
  throw Object.assign(new Error(isJson ? JSON.parse(text).error : text), { status: reply.status });
}

export const get = (path) => ask(path);
export const post = (path, content = {}) =>
  ask(path, { method: "POST", body: JSON.stringify(content) });

// Each call of the result aborts the signal that the call before it gave.
export function onlyLatest() {
  let controller = new AbortController();
  return () => {
    controller.abort();
    controller = new AbortController();
    return controller.signal;
  };
}
