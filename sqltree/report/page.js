// Makes each tree on the page interactive. A notebook runs this once for each tree, so a tree that is already set up is
// skipped. The rows and their details are both in preorder.
for (const viewer of document.querySelectorAll(".sqltree:not(.initialized)")) {
  viewer.classList.add("initialized");
  const [tree, panel, toolbar] = ["[role=tree]", "aside", "nav"].map((selector) => viewer.querySelector(selector));
  const details = JSON.parse(viewer.querySelector("script[type='application/json']").textContent);
  const rows = [...tree.children];
  const parents = new Map();
  const path = []; // The latest row at each level, which gives the current row's ancestors.
  for (const row of rows) {
    path[row.ariaLevel] = row;
    parents.set(row, path[row.ariaLevel - 1]);
  }
  const initiallyExpanded = new Set(rows.filter((row) => row.ariaExpanded === "true"));
  let selected = rows[0];

  const element = (tag, ...contents) => {
    const created = document.createElement(tag);
    created.append(...contents); // Strings become text, never markup.
    return created;
  };

  const entry = ([name, value, ...code]) => [
    element("dt", name),
    element("dd", value),
    ...code.map((text) => element("dd", element("code", text))),
  ];

  // The elements for one section of the details panel: a list of (name, value, any code), or a text.
  const detailSection = ([heading, content]) => {
    if (!content?.length) return [];
    const body = Array.isArray(content)
      ? element("dl", ...content.flatMap(entry))
      : element(heading === "SQL" ? "pre" : "p", content);
    return [element("h4", heading), body];
  };

  const select = (row) => {
    Object.assign(selected, { ariaSelected: "false", tabIndex: -1 });
    selected = Object.assign(row, { ariaSelected: "true", tabIndex: 0 });
    const sections = Object.entries(details[rows.indexOf(row)]).flatMap(detailSection);
    panel.replaceChildren(element("h3", `Node ${row.dataset.node}`), ...sections);
  };

  // Expands exactly the rows for which `isOpen` is true. If that hides the selected row, selects its nearest visible
  // ancestor.
  const setExpanded = (isOpen) => {
    for (const row of rows) {
      const parent = parents.get(row);
      if (row.ariaExpanded) row.ariaExpanded = String(isOpen(row));
      row.hidden = Boolean(parent) && (parent.hidden || parent.ariaExpanded === "false");
    }
    let visible = selected;
    while (visible.hidden) visible = parents.get(visible);
    select(visible);
  };

  const toggle = (target) => setExpanded((row) => (row.ariaExpanded === "true") !== (row === target));

  // Highlights the rows whose condition contains the query, and expands their ancestors.
  const search = (query) => {
    const ancestors = new Set();
    for (const row of [...rows].reverse()) {
      const isMatch = query !== "" && row.firstChild.textContent.toLowerCase().includes(query);
      row.classList.toggle("match", isMatch);
      if (isMatch || ancestors.has(row)) ancestors.add(parents.get(row));
    }
    setExpanded((row) => (query ? ancestors : initiallyExpanded).has(row));
    tree.querySelector(".match")?.scrollIntoView({ block: "nearest" });
  };

  const moveSelection = (offset) => {
    const visible = rows.filter((row) => !row.hidden);
    select(visible[visible.indexOf(selected) + offset] ?? selected);
  };

  const keyHandlers = {
    ArrowDown: () => moveSelection(1),
    ArrowUp: () => moveSelection(-1),
    ArrowRight: () => {
      if (selected.ariaExpanded === "false") toggle(selected);
      else if (selected.ariaExpanded === "true") moveSelection(1);
    },
    ArrowLeft: () => {
      if (selected.ariaExpanded === "true") toggle(selected);
      else select(parents.get(selected) ?? selected);
    },
    Enter: () => toggle(selected),
  };

  tree.addEventListener("click", ({ target, detail: clicks }) => {
    const row = target.closest("[role=treeitem]");
    if (!row) return;
    select(row);
    if (target.matches(".expander") || clicks === 2) toggle(row);
    row.focus({ preventScroll: true });
  });
  tree.addEventListener("keydown", (event) => {
    if (!keyHandlers[event.key]) return;
    event.preventDefault();
    event.stopPropagation(); // Otherwise a notebook would act on the arrow keys too.
    keyHandlers[event.key]();
    selected.focus();
  });
  toolbar.querySelector("input").addEventListener("input", ({ target }) => {
    search(target.value.trim().toLowerCase());
  });
  toolbar.querySelector("[name=expand]").addEventListener("click", () => setExpanded(() => true));
  toolbar.querySelector("[name=collapse]").addEventListener("click", () => setExpanded((row) => row === rows[0]));

  panel.hidden = toolbar.hidden = false;
  select(selected);
}
