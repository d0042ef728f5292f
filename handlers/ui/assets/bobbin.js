// Keeps a page up to date, and adds its keyboard shortcuts.

import { keyed } from "./session.js";

const SHORTEST_PAUSE_MS = 2000;
const PATIENCE_MS = 30000;
// The pause is also this many times as long as the last update took, so that a costly page asks less often.
const PAUSE_PER_COST = 10;

const main = document.querySelector("main");
const indicator = document.getElementById("live");
let isPaused = false;
let isFetching = false;
let timer;

// Patching changes only what differs, so focus, typed text, open branches and scrolling all stay.

const isSelected = (node) => !getSelection().isCollapsed && getSelection().containsNode(node, true);
const isAtEnd = (box) => box.scrollHeight - box.scrollTop - box.clientHeight < 4;
const isBeingRead = (log) => log && (!isAtEnd(log) || isSelected(log));
const keyOf = (node) => `${node.nodeName}#${node.id ?? ""}`;

function patch(old, fresh) {
  if (old.isEqualNode(fresh)) return;
  if (old.nodeType !== Node.ELEMENT_NODE) {
    if (!isSelected(old)) old.data = fresh.data;
    return;
  }
  if (old.id === "output" && isBeingRead(old.querySelector("#log"))) return;
  if (old.nodeName === "DETAILS") fresh.open = old.open;
  for (const name of old.getAttributeNames()) {
    if (!fresh.hasAttribute(name)) old.removeAttribute(name);
  }
  for (const { name, value } of fresh.attributes) {
    if (old.getAttribute(name) !== value) old.setAttribute(name, value);
  }
  patchChildren(old, fresh);
}

// Children are paired by tag and id, in order. What has gone is removed first, since a node that moves loses focus.
function patchChildren(old, fresh) {
  const unpaired = Map.groupBy([...old.childNodes].reverse(), keyOf);
  const pairs = [...fresh.childNodes].map((child) => [unpaired.get(keyOf(child))?.pop(), child]);
  for (const gone of [...unpaired.values()].flat()) gone.remove();
  let next = old.firstChild;
  for (const [kept, child] of pairs) {
    // Spaces give way to an element that is kept. Their own turn puts them back.
    while (kept instanceof Element && next instanceof Text) {
      next = next.nextSibling;
      next.previousSibling.remove();
    }
    if (kept === next) next = next.nextSibling;
    else old.insertBefore(kept ?? child, next);
    if (kept) patch(kept, child);
  }
}

function followingLog(change) {
  const before = document.getElementById("log");
  const follows = !before || isAtEnd(before);
  change();
  const log = document.getElementById("log");
  if (log && follows) log.scrollTop = log.scrollHeight;
}

// Updating

function showState(state) {
  if (indicator.dataset.state === state) return;
  indicator.dataset.state = state;
  indicator.textContent = { live: "Live", paused: "Paused", offline: "Reconnecting" }[state];
}

const wantsUpdates = () => indicator && !isPaused && !document.hidden;

async function fetchAndPatch() {
  const reply = await fetch(keyed(location.href), { signal: AbortSignal.timeout(PATIENCE_MS) });
  if (reply.status >= 500 || reply.status === 429) return "offline";
  if (!reply.ok) {
    location.reload(); // signed out, or the subject is gone: the page that says so does not update
    return "offline";
  }
  const fresh = new DOMParser().parseFromString(await reply.text(), "text/html");
  if (wantsUpdates()) {
    document.title = fresh.title;
    followingLog(() => patch(main, fresh.querySelector("main")));
  }
  return "live";
}

async function update() {
  clearTimeout(timer);
  if (isFetching || !wantsUpdates()) return;
  isFetching = true;
  const began = performance.now();
  const state = await fetchAndPatch().catch(() => "offline");
  isFetching = false;
  if (!isPaused) showState(state);
  const pause = Math.max(SHORTEST_PAUSE_MS, PAUSE_PER_COST * (performance.now() - began));
  timer = setTimeout(update, Math.min(pause, PATIENCE_MS));
}

function togglePause() {
  isPaused = !isPaused;
  showState(isPaused ? "paused" : "live");
  update();
}

// The keyboard

function stepThrough(items, from, by) {
  items[Math.min(Math.max(items.indexOf(from) + by, 0), items.length - 1)]?.focus();
}

function stepInGrid(cell, across, down) {
  const cells = [...cell.parentNode.children];
  const columns = cells.filter((other) => other.offsetTop === cells[0].offsetTop).length;
  stepThrough(cells, cell, across + down * columns);
}

const stepRows = (by) => stepThrough([...main.querySelectorAll("td:first-child a")], document.activeElement, by);

const arrows = { ArrowLeft: [-1, 0], ArrowRight: [1, 0], ArrowUp: [0, -1], ArrowDown: [0, 1] };
const shortcuts = {
  "/": () => document.getElementById("search")?.select(),
  "?": () => document.getElementById("keys").togglePopover(),
  j: () => stepRows(1),
  k: () => stepRows(-1),
  p: () => indicator?.click(),
};
let lastKey;

function onKey(event) {
  const { key, target } = event;
  if (event.ctrlKey || event.metaKey || event.altKey || target.matches("input, select")) return;
  const section = lastKey === "g" && document.querySelector(`[data-key="${CSS.escape(key)}"]`);
  lastKey = key;
  if (section) section.click();
  else if (key in arrows && target.matches(".grid > a")) stepInGrid(target, ...arrows[key]);
  else if (key in shortcuts) shortcuts[key]();
  else return;
  event.preventDefault();
}

document.addEventListener("keydown", onKey);
document.addEventListener("visibilitychange", update);
indicator?.addEventListener("click", togglePause);
document.getElementById("log")?.scrollTo(0, 1e9);
timer = setTimeout(update, SHORTEST_PAUSE_MS);
