// Tells the server the viewer's time zone, guards forms, and adds the key "/" for the search box.
// Every page also works without this, in UTC.

function hasCookie(pair) {
  return document.cookie.split("; ").includes(pair);
}

function setCookieAndReload(pair) {
  document.cookie = `${pair}; Max-Age=31536000; SameSite=Lax`;
  if (hasCookie(pair)) location.reload();
}

const zoneCookie = `delayq_zone=${encodeURIComponent(Intl.DateTimeFormat().resolvedOptions().timeZone)}`;
if (!hasCookie(zoneCookie)) setCookieAndReload(zoneCookie);

document.getElementById("zone")?.addEventListener("click", () => {
  setCookieAndReload(hasCookie("delayq_utc=1") ? "delayq_utc=0" : "delayq_utc=1");
});

// A second press would hide the result of the first.
let isSending = false;
addEventListener("pageshow", () => {
  isSending = false;
  const [address, position, row] = JSON.parse(sessionStorage.getItem("scroll")) ?? [];
  sessionStorage.removeItem("scroll");
  if (address !== location.href) return;
  scrollTo(0, position);
  // The focus goes to the row's link and not to its button, which may now belong to another message.
  document.querySelector("main table")?.rows[row]?.querySelector("a")?.focus({ preventScroll: true });
});

document.addEventListener("submit", (event) => {
  if (event.target.method !== "post") return;
  const question = event.submitter?.dataset.confirm;
  if (isSending || (question && !confirm(question))) return event.preventDefault();
  isSending = true;
  setTimeout(() => (isSending = false), 30_000);
  const row = event.target.closest("tr")?.rowIndex;
  sessionStorage.setItem("scroll", JSON.stringify([location.href, scrollY, row]));
});

document.addEventListener("keydown", (event) => {
  if (event.key !== "/" || event.ctrlKey || event.metaKey || event.target.matches("input")) return;
  event.preventDefault();
  document.getElementById("search")?.select();
});
