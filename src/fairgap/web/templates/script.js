"use strict";
// Every screen works without this. It adds dropping files, saving as you go, and progress.

const parsed = async (response) => new DOMParser().parseFromString(await response.text(), "text/html");

for (const form of document.querySelectorAll("form.drop")) {
  const input = form.elements.file;
  const status = form.querySelector(".status");
  // The first screen takes a drop anywhere.
  const target = form.classList.contains("large") ? document : form;
  input.addEventListener("change", () => {
    const isTooLarge = [...input.files].reduce((sum, file) => sum + file.size, 0) > form.dataset.most;
    status.classList.toggle("refusal", isTooLarge);
    status.textContent = isTooLarge ? form.dataset.tooLarge : input.files.length ? "Reading…" : "";
    if (input.files.length && !isTooLarge) form.submit();
  });
  target.addEventListener("dragover", () => form.classList.add("over"));
  target.addEventListener("dragleave", () => form.classList.remove("over"));
  target.addEventListener("drop", (event) => {
    form.classList.remove("over");
    input.files = event.dataTransfer.files;
    input.dispatchEvent(new Event("change"));
  });
}
// A file that misses its mark would replace the page.
for (const name of ["dragover", "drop"]) {
  document.addEventListener(name, (event) => {
    if (event.dataTransfer.types.includes("Files")) event.preventDefault();
  });
}
// A page that Back restores from memory may show choices that have changed since.
addEventListener("pageshow", (event) => event.persisted && location.reload());

const choices = document.querySelector("form[data-saves]");
if (choices) {
  let saving = Promise.resolve();
  let unsaved = 0;
  let edits = 0;
  let isStale = false;
  let isPressed = false;
  let waiting = null;
  let typing = 0;

  const redraw = (fresh) => {
    const focused = document.activeElement;
    const top = focused.getBoundingClientRect().top;
    for (const details of choices.querySelectorAll("details[open]")) {
      fresh.querySelector(`#${details.id}`)?.setAttribute("open", "");
    }
    const twin = focused.id
      ? fresh.querySelector(`#${CSS.escape(focused.id)}`)
      : [...fresh.elements].find((each) => each.name === focused.name && each.value === focused.value);
    choices.replaceChildren(...fresh.childNodes);
    twin?.focus({ preventScroll: true });
    if (focused.selectionStart != null) twin?.setSelectionRange(focused.selectionStart, focused.selectionEnd);
    if (twin) scrollBy(0, twin.getBoundingClientRect().top - top);
    isStale = false;
  };
  const save = async () => {
    const edit = edits;
    const body = new URLSearchParams(new FormData(choices));
    const page = await fetch(location.pathname, { method: "POST", body }).then(parsed).catch(() => null);
    const fresh = page?.querySelector("form[data-saves]");
    const finish = () => fresh && isStale && edit === edits && redraw(fresh);
    // A button that is being pressed must not be taken from under the pointer.
    if (isPressed) waiting = finish;
    else finish();
    if (--unsaved === 0) choices.ariaBusy = null;
  };
  const queue = () => {
    clearTimeout(typing);
    unsaved += 1;
    choices.ariaBusy = "true";
    saving = saving.then(save);
  };
  choices.addEventListener("input", () => {
    edits += 1;
    clearTimeout(typing);
    typing = setTimeout(queue, 300);
  });
  choices.addEventListener("change", (event) => {
    isStale ||= event.target.matches("select, [type=radio], [data-redraws]");
    edits += 1;
    queue();
  });
  document.addEventListener("pointerdown", (event) => (isPressed = !event.target.closest("select")));
  document.addEventListener("pointerup", () => setTimeout(() => {
    isPressed = false;
    waiting?.();
    waiting = null;
  }));
  choices.addEventListener("submit", (event) => {
    edits += 1;
    clearTimeout(typing);
    if (!unsaved) return;
    // An earlier save must not arrive after this.
    event.preventDefault();
    saving.then(() => setTimeout(() => choices.requestSubmit(event.submitter)));
  });
}

if (document.querySelector("#progress")) {
  const poll = async () => {
    const response = await fetch(location.pathname, { redirect: "manual" }).catch(() => null);
    const fresh = response?.ok && (await parsed(response)).querySelector("#progress");
    if (!fresh) return location.reload();
    const shown = document.querySelector("#progress");
    if (shown.innerHTML !== fresh.innerHTML) shown.replaceChildren(...fresh.childNodes);
    setTimeout(poll, 400);
  };
  setTimeout(poll, 400);
}

const urgent = document.querySelector("#refusal, .question");
urgent?.focus({ preventScroll: true });
urgent?.scrollIntoView({ block: "center" });
