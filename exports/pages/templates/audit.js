// The page reads well without this script, which adds filtering, diffs and the chart's read-out.
// Stored text only ever passes through `textContent`, so it cannot become markup.

const filters = document.querySelector(".filters");
const features = [...document.querySelectorAll(".feature")];

function filterFeatures() {
  const { grade, flagged, words } = filters.elements;
  const wanted = words.value.toLowerCase().split(/\s+/);
  for (const row of features) {
    const text = row.firstElementChild.textContent.toLowerCase();
    row.hidden =
      (grade.value && row.dataset.grade !== grade.value) ||
      (flagged.checked && !("flagged" in row.dataset)) ||
      !wanted.every((word) => text.includes(word));
  }
  document.querySelector("#no-match").hidden = features.some((row) => !row.hidden);
}

function showDiff(commit) {
  const dialog = document.querySelector("#diff");
  const kinds = { "+": "added", "-": "removed", "@": "faint", d: "file" };
  const lines = document
    .getElementById(`diff-${commit}`)
    .content.textContent.split("\n")
    .filter((line) => !/^(index |--- (a\/|\/dev)|\+\+\+ (b\/|\/dev)|\w+ file mode )/.test(line))
    .map((line) => {
      const span = document.createElement("span");
      span.className = kinds[line[0]] ?? "";
      span.textContent = line.replace(/^diff --git .* b\//, "") || " ";
      return span;
    });
  dialog.querySelector("strong").textContent = `Commit ${commit.slice(0, 7)}`;
  dialog.querySelector("pre").replaceChildren(...lines);
  dialog.showModal();
}

function reveal(hash) {
  const target = document.getElementById(decodeURIComponent(hash.slice(1)));
  for (let part = target; part; part = part.parentElement) {
    if (part.tagName === "DETAILS") part.open = true;
  }
  target?.scrollIntoView();
}

filters.addEventListener("input", filterFeatures);
filters.addEventListener("submit", (event) => event.preventDefault());
document.addEventListener("click", ({ target }) => {
  const button = target.closest("[data-commit]");
  const link = target.closest("a[href^='#']");
  if (button) showDiff(button.dataset.commit);
  if (link) reveal(link.getAttribute("href"));
  if (target.tagName === "DIALOG") target.close();
});
document.querySelector(".chart svg")?.addEventListener("pointerover", ({ target }) => {
  if (target.dataset.label) document.querySelector(".chart output").value = target.dataset.label;
});
if (location.hash) reveal(location.hash);
