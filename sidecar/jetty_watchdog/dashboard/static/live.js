// Fetches the page again every two seconds, unless the reader is selecting or tabbing through it.
async function refresh() {
  const main = document.querySelector("main");
  const offline = document.getElementById("offline");
  try {
    if (document.hidden) return;
    const response = await fetch(location.href, { signal: AbortSignal.timeout(10000) });
    const page = new DOMParser().parseFromString(await response.text(), "text/html");
    const busy = !getSelection().isCollapsed || main.querySelector(":focus-visible");
    if (!busy || page.querySelector("main [role=alert]")) main.replaceWith(page.querySelector("main") ?? main);
    offline.hidden = response.ok || response.status === 503;
  } catch {
    offline.hidden = false;
  } finally {
    setTimeout(refresh, 2000);
  }
}
setTimeout(refresh, 2000);
