// Keeps a page whose <main> has data-live up to date. Idiomorph changes only what differs, so the scroll
// position, the selection and the focus stay as they are.

const MIN_PAUSE = 2000;

function mayChange(node) {
  const selection = getSelection();
  if (node.nodeType === Node.TEXT_NODE) return selection.isCollapsed || !selection.containsNode(node, true);
  return !node.matches?.("input:not([type=hidden])");
}

async function refresh(main) {
  if (document.hidden) return;
  // The address may have a user name and a password, which fetch refuses.
  const response = await fetch(location.origin + location.pathname + location.search, {
    headers: { "delayq-live": "1" },
    signal: AbortSignal.timeout(20_000),
  });
  if (!response.ok) throw new Error(response.statusText);
  const page = new DOMParser().parseFromString(await response.text(), "text/html");
  Idiomorph.morph(main, page.querySelector("main"), { callbacks: { beforeNodeMorphed: mayChange } });
}

async function keepFresh(main) {
  const started = performance.now();
  document.getElementById("stale").hidden = await refresh(main).then(
    () => true,
    () => false,
  );
  // A page that is slow to make is asked for less often.
  setTimeout(keepFresh, Math.min(Math.max(MIN_PAUSE, 10 * (performance.now() - started)), 30_000), main);
}

const live = document.querySelector("main[data-live]");
if (live) setTimeout(keepFresh, MIN_PAUSE, live);
