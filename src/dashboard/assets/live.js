// Keeps a page up to date: all of a <main> that has data-live, and only the heading of one that has data-status.
// Idiomorph changes only what differs, so the scroll position, the selection and the focus stay as they are.

const MIN_PAUSE = 2000;
let updated = new Date();

function mayChange(node) {
  const selection = getSelection();
  if (node.nodeType === Node.TEXT_NODE) return selection.isCollapsed || !selection.containsNode(node, true);
  // Pause must not turn into Resume just as it is pressed.
  return !node.matches?.("input:not([type=hidden]), form[method=post]:has(button:hover, button:focus-visible)");
}

async function load(address) {
  // The page's own address may have a user name and a password, which fetch refuses.
  const { pathname, search } = new URL(address, location.href);
  const options = { headers: { "delayq-live": "1" }, signal: AbortSignal.timeout(15_000) };
  const response = await fetch(location.origin + pathname + search, options).catch(() => {
    throw new Error("the server does not answer");
  });
  const page = new DOMParser().parseFromString(await response.text(), "text/html");
  if (!response.ok) throw new Error(page.getElementById("cause")?.textContent ?? `the server answers ${response.status}`);
  return page;
}

async function refresh(main) {
  const here = encodeURIComponent(document.getElementById("zone").dataset.address);
  const page = await load(main.dataset.status ? `${main.dataset.status}&page=${here}` : location.href);
  // A row that moved could bring another's button under the pointer, or take the focus from its own.
  const isInUse = main.querySelector("table:has(button):hover, table:has(button:focus-visible)") !== null;
  const isLive = "live" in main.dataset;
  const parts = isInUse ? ["#heading"] : isLive ? ["main"] : ["#heading", "#warnings"];
  document.getElementById("still").hidden = !(isLive && isInUse);
  for (const part of parts) {
    Idiomorph.morph(document.querySelector(part), page.querySelector(part), { callbacks: { beforeNodeMorphed: mayChange } });
  }
  updated = new Date();
}

function showStaleness(error) {
  const banner = document.getElementById("stale");
  const text = error ? `This page is out of date. It has not been updated since ${updated.toLocaleTimeString()}: ${error.message}.` : "";
  // A screen reader would repeat an alert whose text is set again.
  if (banner.textContent !== text) banner.textContent = text;
  banner.hidden = !error;
  document.body.classList.toggle("stale", Boolean(error));
}

async function keepFresh(main) {
  const started = performance.now();
  if (!document.hidden) await refresh(main).then(() => showStaleness(null), showStaleness);
  // A page that is slow to make is asked for less often.
  setTimeout(keepFresh, Math.min(Math.max(MIN_PAUSE, 10 * (performance.now() - started)), 30_000), main);
}

const main = document.querySelector("main[data-live], main[data-status]");
if (main) setTimeout(keepFresh, MIN_PAUSE, main);
