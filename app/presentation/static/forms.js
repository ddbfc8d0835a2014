// Protects what a person has typed into a form with `data-guard`, from navigation and from an expired sign-in.
"use strict";

const UNSAVED_FORM = "form[data-guard][data-unsaved]";

// Returns the HTTP status of a request that needs the sign-in, or 0 if the server cannot be reached.
async function getSessionStatus() {
  const response = await fetch("/sign-in/status", { cache: "no-store" }).catch(() => null);
  return response?.status ?? 0;
}

function showSubmitProblem(form, status) {
  const notice = Object.assign(document.createElement("p"), { className: "notice fail submit-problem", role: "alert" });
  if (status === 401) {
    const link = Object.assign(document.createElement("a"), { href: "/sign-in", target: "_blank" });
    link.append("Sign in in a new tab");
    notice.append("Not saved: your sign-in has expired. ", link, ", then try again here.");
  } else {
    notice.append("Not saved: the server cannot be reached. Try again in a moment.");
  }
  form.prepend(notice);
}

addEventListener("input", ({ target }) => {
  if (target.form?.matches("[data-guard]")) target.form.dataset.unsaved = "";
});

addEventListener("beforeunload", (event) => {
  if (document.querySelector(UNSAVED_FORM)) event.preventDefault();
});

addEventListener("submit", async (event) => {
  const { target: form, submitter } = event;
  const unsavedForm = document.querySelector(UNSAVED_FORM);
  if (form.dataset.confirm && unsavedForm) {
    if (confirm(form.dataset.confirm)) {
      delete unsavedForm.dataset.unsaved;
    } else {
      event.preventDefault();
      form.reset();
    }
  }
  if (!form.matches("[data-guard]") || "checked" in form.dataset) return;
  event.preventDefault();
  const status = await getSessionStatus();
  form.querySelector(".submit-problem")?.remove();
  if (status !== 204) return showSubmitProblem(form, status);
  delete form.dataset.unsaved;
  form.dataset.checked = "";
  form.requestSubmit(submitter);
  delete form.dataset.checked;
});

// A link with `data-save-first` saves its form on the way, if the form has unsaved input.
addEventListener("click", (event) => {
  const link = event.target.closest("a[data-save-first]");
  const form = link?.closest(UNSAVED_FORM);
  if (!form) return;
  event.preventDefault();
  form.requestSubmit(document.getElementById(link.dataset.saveFirst));
});

// A page that the browser restores from its back/forward cache must not outlive the sign-in.
addEventListener("pageshow", async ({ persisted }) => {
  if (persisted && (await getSessionStatus()) === 401) location.reload();
});
