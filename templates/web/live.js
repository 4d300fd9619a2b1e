// Keeps the page current, and says so when it cannot.

import { morph, morphChildren } from "./morph.js";

/** The server speaks every two seconds. */
const SILENCE_MS = 8000;
const RETRY_MS = 1500;
/** Times such as "3 minutes ago" grow old by themselves. */
const AGEING_MS = 60_000;

/** @type {EventSource | undefined} */
let events;
let timer = 0;
let lastHeard = new Date();
let refreshedAt = Date.now();

/** @typedef {{ loadedFrom: string, isNear: boolean, load: () => void }} Part */
/** @type {WeakMap<Element, Part>} */
const parts = new WeakMap();

const nearby = new IntersectionObserver(
  (entries) => {
    for (const { target, isIntersecting } of entries) {
      const part = parts.get(target);
      if (part) part.isNear = isIntersecting;
      if (isIntersecting) part?.load();
    }
  },
  { rootMargin: "1200px" },
);

/**
 * Calls that come while `work` runs make one more run.
 * @param {() => Promise<void>} work
 */
function oneAtATime(work) {
  let [isRunning, isDue] = [false, false];
  return async () => {
    isDue = true;
    if (isRunning) return;
    isRunning = true;
    while (isDue) {
      isDue = false;
      await work().catch(lose);
    }
    isRunning = false;
  };
}

/** @param {string} url */
async function fetchPage(url) {
  const response = await fetch(url);
  if (!response.headers.get("content-type")?.startsWith("text/html")) {
    throw new Error(`${url} gave ${response.status}`);
  }
  return new DOMParser().parseFromString(await response.text(), "text/html");
}

/**
 * An element that had to move has lost the focus.
 * @param {() => void} change
 */
function apply(change) {
  const focused = document.activeElement;
  change();
  if (focused instanceof HTMLElement && focused !== document.activeElement) {
    focused.focus({ preventScroll: true });
  }
  findParts();
}

/** Fetches the page's own URL again, and shows the differences. */
export const refresh = oneAtATime(async () => {
  const ownUrl = () => location.pathname + location.search;
  const url = ownUrl();
  const fresh = await fetchPage(location.href);
  if (url !== ownUrl()) return;
  apply(() => {
    for (const region of document.querySelectorAll("[data-region]")) {
      const replacement = fresh.getElementById(region.id);
      if (replacement) morph(region, replacement);
    }
  });
  refreshedAt = Date.now();
  if (events?.readyState === EventSource.OPEN) showConnection("Live");
});

/** A slow or large part of a page loads when it comes near, and again when its URL changes. */
function findParts() {
  for (const element of document.querySelectorAll("[data-part]")) {
    const known = parts.get(element);
    if (known) {
      known.load();
      continue;
    }
    /** @type {Part} */
    const part = {
      loadedFrom: "",
      isNear: false,
      load: oneAtATime(async () => {
        const url = element.getAttribute("data-part") ?? "";
        if (!part.isNear || url === part.loadedFrom) return;
        const content = (await fetchPage(url)).getElementById("part");
        part.loadedFrom = url;
        if (content) apply(() => morphChildren(element, content));
      }),
    };
    parts.set(element, part);
    nearby.observe(element);
  }
}

/** @param {"Live" | "Connecting" | "Disconnected"} state */
function showConnection(state) {
  if (document.body.dataset.connection === state) return;
  document.body.dataset.connection = state;
  document.getElementById("connection")?.replaceChildren(state);
  document.getElementById("gone")?.toggleAttribute("hidden", state !== "Disconnected");
  document.querySelector("#gone time")?.replaceChildren(lastHeard.toLocaleTimeString());
  document.title = document.title.replace(
    /^(Disconnected · )?/,
    state === "Disconnected" ? "Disconnected · " : "",
  );
}

function hangUp() {
  events?.close();
  clearTimeout(timer);
}

function lose() {
  hangUp();
  showConnection("Disconnected");
  timer = setTimeout(listen, RETRY_MS);
}

/** A browser allows six connections to a server, so a tab that is out of sight gives its own back. */
function listen() {
  hangUp();
  if (document.hidden) return showConnection("Connecting");
  let isFirst = true;
  events = new EventSource("/events");
  events.onerror = lose;
  events.onmessage = ({ data }) => {
    clearTimeout(timer);
    timer = setTimeout(lose, SILENCE_MS);
    lastHeard = new Date();
    const follows = document.getElementById("main")?.dataset.follows;
    const hasMoreLog = data === "log" && document.querySelector("#job:not([data-ended])");
    const isDue = isFirst || hasMoreLog || data === "jobs" || data === follows;
    if (follows === "nothing") showConnection("Live");
    else if (isDue || Date.now() - refreshedAt > AGEING_MS) refresh();
    isFirst = false;
  };
  timer = setTimeout(lose, SILENCE_MS);
}

export function stayCurrent() {
  document.addEventListener("visibilitychange", listen);
  // Leaving the page breaks the stream, which is no news about the server.
  addEventListener("pagehide", hangUp);
  findParts();
  listen();
}
