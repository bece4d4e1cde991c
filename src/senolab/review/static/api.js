// Talking to the server. Every address starts with the token, as this script's own does.

export const address = (path) => new URL(`../${path}`, import.meta.url).href;

async function ask(path, options) {
  let reply;
  try {
    reply = await fetch(address(`api/${path}`), options);
  } catch {
    throw new Error(
      "The server does not answer, so this was not done. All earlier changes are saved. " +
        "Start senolab review again, and open the address that it prints.",
    );
  }
  if (reply.ok) return reply.json();
  const isJson = reply.headers.get("content-type")?.includes("json");
  const text = isJson ? (await reply.json()).error : await reply.text();
  throw Object.assign(new Error(text), { isConflict: reply.status === 409 });
}

export const get = (path) => ask(path);
export const post = (path, content = {}) =>
  ask(path, { method: "POST", body: JSON.stringify(content) });
