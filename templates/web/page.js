// What the reader does: copying, filtering, confirming and moving by keyboard.

import { refresh, stayCurrent } from "./live.js";

/**
 * Handles an event on every element that fits `selector`, now or later.
 * @param {string} type
 * @param {string} selector
 * @param {(element: HTMLElement, event: Event) => void} handle
 */
function on(type, selector, handle) {
  document.addEventListener(type, (event) => {
    const element = event.target instanceof Element && event.target.closest(selector);
    if (element instanceof HTMLElement) handle(element, event);
  });
}

/** @param {string} text */
function announce(text) {
  document.getElementById("announcer")?.replaceChildren(text);
}

on("click", "[data-copy]", async (button) => {
  const text = button.dataset.copy ?? "";
  try {
    await navigator.clipboard.writeText(text);
    button.toggleAttribute("data-copied", true);
    announce("Copied");
    setTimeout(() => button.removeAttribute("data-copied"), 1500);
  } catch {
    prompt("The browser would not copy this. Copy it from here:", text);
  }
});

on("click", "[data-opens]", (button) => {
  const dialog = document.getElementById(button.dataset.opens ?? "");
  if (dialog instanceof HTMLDialogElement) dialog.showModal();
});

on("click", "[data-closes]", (button) => button.closest("dialog")?.close());

/**
 * An instant form's fields are the page's URL, so they survive a reload.
 * @param {HTMLElement} field
 */
function showInstantly(field) {
  const { form } = /** @type {HTMLInputElement | HTMLSelectElement} */ (field);
  if (!form?.hasAttribute("data-instant")) return;
  const fields = [...new FormData(form)].map(([name, value]) => [name, String(value)]);
  const query = String(new URLSearchParams(fields.filter(([, value]) => value)));
  history.replaceState(null, "", query ? `?${query.replaceAll("%2F", "/")}` : location.pathname);
  refresh();
}

on("input", "input", showInstantly);
on("change", "select", showInstantly);

on("submit", "form", (form, event) => {
  // With no server, sending a form would only lose what was typed.
  const isGone = document.body.dataset.connection === "Disconnected";
  if (isGone) announce("Not sent: the server has gone");
  const isInstant = form.hasAttribute("data-instant") && form.getAttribute("method") !== "post";
  if (isGone || isInstant) event.preventDefault();
});

document.addEventListener("keydown", (event) => {
  const typing = "textarea, select, input:not([type=checkbox], [type=radio])";
  const isTyping = event.target instanceof Element && event.target.matches(typing);
  if (isTyping || event.ctrlKey || event.metaKey || event.altKey) return;
  const search = document.getElementById("search");
  if (event.key === "/" && search) {
    event.preventDefault();
    search.focus();
  } else if (event.key === "j" || event.key === "k") {
    const stops = [...document.querySelectorAll("[data-stop]")];
    const current = stops.findIndex((it) =>
      it.closest("li, details")?.contains(document.activeElement),
    );
    const next = stops[current + (event.key === "j" ? 1 : -1)];
    if (next instanceof HTMLElement) next.focus();
  }
});

// After a form was refused, a reload should show the page and not send the form again.
history.replaceState(null, "", location.href);
stayCurrent();
