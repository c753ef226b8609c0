// Tells the server the viewer's time zone, guards forms, and adds the key "/" for the search box. It runs before the
// page is drawn. Every page also works without it, in UTC.

const DOUBLE_CLICK = 1000;

function hasCookie(pair) {
  return document.cookie.split("; ").includes(pair);
}

// Returns false if the browser refuses cookies.
function setCookie(pair) {
  document.cookie = `${pair}; Max-Age=31536000; SameSite=Lax`;
  return hasCookie(pair);
}

const zoneCookie = `delayq_zone=${encodeURIComponent(Intl.DateTimeFormat().resolvedOptions().timeZone)}`;
if (!hasCookie(zoneCookie) && setCookie(zoneCookie)) location.reload();

// The button's address has absolute times, so the page shows the same range in the other zone.
document.addEventListener("click", ({ target }) => {
  if (target.id === "zone" && setCookie(hasCookie("delayq_utc=1") ? "delayq_utc=0" : "delayq_utc=1")) {
    location.replace(target.dataset.address);
  }
});

// The second click of a double click can land on the next page, where another button is under the pointer.
const lastAction = JSON.parse(sessionStorage.getItem("action"));
sessionStorage.removeItem("action");
const rest = lastAction ? Math.min(lastAction.time + DOUBLE_CLICK - Date.now(), DOUBLE_CLICK) : 0;
if (rest > 0) {
  document.documentElement.classList.add("settling");
  setTimeout(() => document.documentElement.classList.remove("settling"), rest);
}
document.addEventListener("click", (event) => {
  if (event.detail > 1 && event.target.closest("form[method=post] button")) event.preventDefault();
});

let isSending = false;
addEventListener("pageshow", () => {
  isSending = false;
  if (lastAction?.path !== location.pathname) return;
  scrollTo(0, lastAction.position);
  // The focus goes to the row's link and not to its button, which may now belong to another message.
  const link = document.querySelector("main table")?.rows[lastAction.row]?.querySelector("a");
  (link ?? document.getElementById("result"))?.focus({ preventScroll: true });
});

// Returns whether an action may go ahead. One on what a filter has found does not, if the filter has since been edited.
function isConfirmed({ target: form, submitter }) {
  const filter = document.getElementById(form.dataset.filter);
  if ([...(filter?.elements ?? [])].some((field) => field.value !== (field.defaultValue ?? field.value))) {
    if (confirm("You have changed the filter without applying it, so nothing was done. Show what it finds?")) {
      filter.requestSubmit();
    }
    return false;
  }
  return !submitter?.dataset.confirm || confirm(submitter.dataset.confirm);
}

document.addEventListener("submit", (event) => {
  if (event.target.method !== "post") return;
  // A second press would hide the result of the first.
  if (isSending || !isConfirmed(event)) return event.preventDefault();
  isSending = true;
  setTimeout(() => (isSending = false), 30_000);
  const row = event.target.closest("tr")?.rowIndex;
  sessionStorage.setItem("action", JSON.stringify({ time: Date.now(), path: location.pathname, position: scrollY, row }));
});

document.addEventListener("keydown", (event) => {
  // A second Enter would follow the link that has been given the focus, and hide the result.
  if (event.key === "Enter" && event.target.matches(".settling td a")) event.preventDefault();
  if (event.key !== "/" || event.ctrlKey || event.metaKey || event.target.matches("input, textarea")) return;
  event.preventDefault();
  document.getElementById("search")?.select();
});
