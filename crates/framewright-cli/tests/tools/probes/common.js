// What every probe starts with. A probe uses a report as a reader would: it defines `probe`, which is given the test's
// argument and gives what it saw. That is left in the page, as hexadecimal JSON.

const one = (selector) => document.querySelector(selector);
const all = (selector) => [...document.querySelectorAll(selector)];
const panel = () => one("#details").textContent;
const panelHeading = () => one("#details h2").textContent;

function click(element) {
  element.dispatchEvent(new MouseEvent("click", { bubbles: true }));
  return panel();
}

function type(query) {
  one("#search").focus();
  one("#search").value = query;
  one("#search").dispatchEvent(new Event("input"));
}

/** Gives the heading of the panel afterwards. */
function hit(key) {
  for (const kind of ["keydown", "keyup"]) document.activeElement.dispatchEvent(new KeyboardEvent(kind, { key, bubbles: true }));
  return panelHeading();
}

/** Waits for the page to follow a change of its address. */
function navigated(change) {
  return new Promise((done) => {
    addEventListener("hashchange", done, { once: true });
    change();
  });
}

const visit = (fragment) => navigated(() => (location.hash = fragment));

async function leaveResult(argument) {
  const seen = await probe(argument).catch((error) => void window.errors.push(error.stack));
  const json = JSON.stringify({ errors: window.errors, seen });
  const digits = [...new TextEncoder().encode(json)].map((byte) => byte.toString(16).padStart(2, "0"));
  document.body.replaceChildren(`seen:${digits.join("")}:`);
}
