// The JSON API, as docs/api.md describes it.

const RESTART_SECONDS = 120;
const REOPEN_SECONDS = 10;

// A link that ends in #token=... opens the page with an API token, for this tab alone.
const linked = location.hash.match(/^#token=(.+)/);
if (linked) {
  sessionStorage.token = decodeURIComponent(linked[1]);
  history.replaceState(null, "", "#/");
}

async function call(method, path, body, seconds) {
  const headers = { "X-Fallwatch": "page" };
  if (sessionStorage.token) headers.Authorization = `Bearer ${sessionStorage.token}`;
  const limit = new AbortController(); // iOS 15 has no AbortSignal.timeout
  const timer = setTimeout(() => limit.abort(), seconds * 1000);
  let response, answer;
  try {
    response = await fetch(`api/v1/${path}`, { method, headers, body, signal: limit.signal });
    answer = await response.json();
  } catch {
    throw new Error(response?.status === 413 ? "that is too large" : "the sensor does not answer");
  } finally {
    clearTimeout(timer);
  }
  if (!response.ok) throw Object.assign(new Error(answer.error), { status: response.status });
  return answer;
}

export const get = (path, seconds = 5) => call("GET", path, undefined, seconds);

export function post(path, body = {}, seconds = 20) {
  return call("POST", path, body instanceof Blob ? body : JSON.stringify(body), seconds);
}

export const sleep = (seconds) => new Promise((done) => setTimeout(done, seconds * 1000));

/** What the page knows. `status` is null while it is stale, or the sensor is `lost`. */
export const known = { status: null, settings: null, saving: false, lost: false };

/** Returns once the sensor runs with the change. */
export async function save(change) {
  const before = known.status;
  const { run } = await post("settings", change, 300);
  known.saving = true;
  try {
    for (const began = Date.now(); Date.now() - began < RESTART_SECONDS * 1000; ) {
      await sleep(0.3);
      const settings = await get("settings").catch(() => null);
      if (settings && settings.run !== run) {
        known.settings = settings;
        return await devicesReopened(before);
      }
    }
    throw new Error("it is saved, but the sensor has not come back");
  } finally {
    known.saving = false;
  }
}

/** Or the next screen would open by saying that it cannot see. */
async function devicesReopened(before) {
  const senses = [["hearing", "microphone"], ["seeing", "camera"]]
    .filter(([sense, device]) => known.settings[device].enabled && before?.[sense] !== "absent");
  for (const began = Date.now(); Date.now() - began < REOPEN_SECONDS * 1000; await sleep(0.2)) {
    known.status = await get("status").catch(() => null);
    if (known.status && senses.every(([sense]) => known.status[sense] !== "absent")) return;
  }
}
