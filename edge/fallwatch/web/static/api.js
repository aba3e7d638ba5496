// The JSON API, as docs/api.md describes it.

const RESTART_SECONDS = 120;

// A link that ends in #token=... opens the page with an API token, for this tab alone.
const linked = location.hash.match(/^#token=(.+)/);
if (linked) {
  sessionStorage.token = decodeURIComponent(linked[1]);
  history.replaceState(null, "", "#/");
}

async function call(method, path, body, seconds) {
  const headers = { "X-Fallwatch": "page" };
  if (sessionStorage.token) headers.Authorization = `Bearer ${sessionStorage.token}`;
  const signal = AbortSignal.timeout(seconds * 1000);
  let response, answer;
  try {
    response = await fetch(`api/v1/${path}`, { method, headers, body, signal });
    answer = await response.json();
  } catch {
    throw new Error(response?.status === 413 ? "that is too large" : "the sensor does not answer");
  }
  if (!response.ok) throw Object.assign(new Error(answer.error), { status: response.status });
  return answer;
}

export const get = (path, seconds = 5) => call("GET", path, undefined, seconds);

export function post(path, body = {}, seconds = 20) {
  return call("POST", path, body instanceof Blob ? body : JSON.stringify(body), seconds);
}

export const sleep = (seconds) => new Promise((done) => setTimeout(done, seconds * 1000));

/** What the page knows. `status` is null while the sensor does not answer. */
export const known = { status: null, settings: null, saving: false };

/** Returns once the sensor runs with the change. */
export async function save(change) {
  const { run } = await post("settings", change, 300);
  known.saving = true;
  try {
    for (const began = Date.now(); Date.now() - began < RESTART_SECONDS * 1000; ) {
      await sleep(0.3);
      const settings = await get("settings").catch(() => null);
      if (settings && settings.run !== run) {
        known.settings = settings;
        return;
      }
    }
    throw new Error("it is saved, but the sensor has not come back");
  } finally {
    known.saving = false;
  }
}
