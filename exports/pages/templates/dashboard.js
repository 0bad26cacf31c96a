// Keeps the page current. The server renders everything, and this only puts it in place.

const PAUSE_MS = 250;
const token = new URLSearchParams(location.search).get("token");
const main = document.querySelector("main");
const search = document.querySelector("#search");
const slider = document.querySelector("#slider");
const link = document.querySelector("#link");
const wanted = { words: "", until: 0, everything: false, counting: false };
let wake = () => {};

async function get(path, more) {
  const response = await fetch(`${path}?${new URLSearchParams({ token, ...wanted, ...more })}`);
  const page = new DOMParser().parseFromString(await response.text(), "text/html");
  if (!response.ok) throw new Error(page.body.textContent);
  return response.status === 204 ? null : page.body;
}

// Changes only what differs, so that the focus, a selection and what is open all stay.
function update(old, fresh) {
  const children = [...fresh.childNodes];
  const ids = new Set(children.map((child) => child.id));
  let next = old.firstChild;
  for (const child of children) {
    while (next?.id && !ids.has(next.id)) next = drop(next);
    const isLike = next && !next.id && next.nodeName === child.nodeName;
    const twin = child.id ? document.getElementById(child.id) : isLike && next;
    if (twin && twin === next) next = next.nextSibling;
    else old.insertBefore(twin || child, next);
    if (twin) updateNode(twin, child);
  }
  while (next) next = drop(next);
}

function updateNode(old, fresh) {
  if (old.nodeType !== Node.ELEMENT_NODE) {
    if (old.data !== fresh.data) old.data = fresh.data;
  } else if (!old.matches(".opened")) {
    for (const name of old.getAttributeNames()) {
      if (name !== "open" && !fresh.hasAttribute(name)) old.removeAttribute(name);
    }
    for (const { name, value } of fresh.attributes) {
      if (old.getAttribute(name) !== value) old.setAttribute(name, value);
    }
    update(old, fresh);
  }
}

function drop(node) {
  const next = node.nextSibling;
  node.remove();
  return next;
}

// What the reader looks at stays where it is, though rows come and go above it.
function keepingPlace(change) {
  const focused = document.activeElement;
  const isInView = (row) => {
    const { top, bottom } = row.getBoundingClientRect();
    return bottom > 0 && top < innerHeight;
  };
  const rows = [focused.closest("main [id]"), ...main.querySelectorAll("[open][id]"), ...main.querySelectorAll(".row[id]")];
  const places = rows.filter((row) => row && isInView(row)).map((row) => [row, row.getBoundingClientRect().top]);
  change();
  const [row, top] = places.find(([row]) => row.isConnected) ?? [];
  if (row && scrollY > 0) scrollBy(0, row.getBoundingClientRect().top - top);
  if (focused !== document.activeElement) focused.focus({ preventScroll: true });
}

async function fill(row) {
  const body = row.querySelector(".opened");
  try {
    const fresh = await get(row.dataset.opens, { id: row.dataset.id });
    keepingPlace(() => update(body, fresh));
  } catch (error) {
    if (!body.firstElementChild) body.textContent = error.message;
  }
}

function show(fresh) {
  keepingPlace(() => update(main, fresh));
  const { events, title } = main.firstElementChild.dataset;
  document.title = title;
  slider.max = events;
  if (!wanted.until) slider.value = events;
  main.querySelectorAll("[data-opens][open]").forEach(fill);
}

function say(state, text) {
  if (link.textContent !== text) Object.assign(link, { className: state, textContent: text });
}

async function follow() {
  for (;;) {
    const woken = new Promise((resolve) => (wake = resolve));
    try {
      const fresh = await get("changes", { seen: main.firstElementChild.dataset.version });
      if (fresh) show(fresh);
      say(...(wanted.until ? ["medium", "Past"] : ["verified", "Live"]));
    } catch (error) {
      say("high", error instanceof TypeError ? "Not live: the server has stopped" : `Not live: ${error.message}`);
    }
    await Promise.race([woken, new Promise((resolve) => setTimeout(resolve, PAUSE_MS))]);
  }
}

function want(change) {
  Object.assign(wanted, change);
  wake();
}

async function copy(button) {
  const command = button.previousElementSibling;
  getSelection().selectAllChildren(command);
  await navigator.clipboard.writeText(command.textContent);
  button.textContent = "Copied";
  setTimeout(() => (button.textContent = "Copy"), 1500);
}

search.addEventListener("input", () => want({ words: search.value }));
slider.addEventListener("input", () => want({ until: slider.value === slider.max ? 0 : slider.value }));
for (const name of ["focus", "blur", "pointerenter", "pointerleave"]) {
  slider.addEventListener(name, () => want({ counting: slider.matches(":hover, :focus") }));
}
main.addEventListener("toggle", ({ target }) => target.open && target.dataset.opens && fill(target), true);
main.addEventListener("click", ({ target }) => {
  if (target.matches(".copy")) copy(target);
  if (target.matches(".everything")) want({ everything: true });
  if (target.matches(".now")) want({ until: 0 });
});
document.addEventListener("keydown", (event) => {
  if (event.key === "/" && event.target !== search) {
    event.preventDefault();
    search.focus();
  }
});
follow();
