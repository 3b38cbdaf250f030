// The list of queries and the chosen one's hits. Users' text only ever becomes text nodes.
// Returns a function that chooses a query by its place in `data`.
function queryBrowser(root, data, colours) {
  const PAGE = 100;
  const [search, order, count, list, detail] = ["input", "select", ".count", ".query-list", ".query"].map(
    (selector) => root.querySelector(selector),
  );
  const subject = data.systems.at(-1);
  const searched = data.ids.map((id, query) => `${id} ${data.texts[query]}`.toLowerCase());
  let found = [];
  let chosen = 0;

  function element(tag, className, ...children) {
    const made = Object.assign(document.createElement(tag), { className });
    made.append(...children);
    return made;
  }

  function painted(className, place) {
    const made = element("i", className);
    made.style.background = colours[place % colours.length];
    return made;
  }

  function change(query) {
    const gain = data.gains[query];
    if (!data.compared) return element("span", "change", gain.toFixed(4));
    const kind = gain > 0 ? "gain" : gain < 0 ? "loss" : "";
    return element("span", `change ${kind}`, (gain > 0 ? "+" : "") + gain.toFixed(4));
  }

  function listMore() {
    for (const query of found.slice(list.children.length, list.children.length + PAGE)) {
      const names = [element("span", "id", data.ids[query]), element("span", "", data.texts[query])];
      const button = element("button", "", change(query), ...names);
      button.dataset.query = query;
      button.setAttribute("aria-current", query === chosen);
      list.append(button);
    }
  }

  function filter() {
    const words = search.value.toLowerCase().split(/\s+/);
    found = [...searched.keys()].filter((query) => words.every((word) => searched[query].includes(word)));
    if (order.value === "best") found.reverse();
    const exact = found.findIndex((query) => data.ids[query] === search.value.trim());
    if (exact > 0) found.unshift(...found.splice(exact, 1));
    count.textContent = `${found.length.toLocaleString("en")} of ${searched.length.toLocaleString("en")} queries`;
    list.replaceChildren();
    list.scrollTop = 0;
    listMore();
  }

  function hit(system, at, rank) {
    const doc = system.docs[at];
    const grade = system.grades[at];
    const isRelevant = data.leastRelevant === null ? grade > 0 : grade >= data.leastRelevant;
    const badge =
      grade === undefined
        ? element("span", "grade unjudged", "unjudged")
        : element("span", "grade", `grade ${Number(grade.toFixed(2))}`);
    const facts = data.titles[doc] ? [data.docIds[doc]] : [];
    const bar = [];
    if (system.shares) {
      const shares = system.lists.map((_, place) => system.shares[at * system.lists.length + place]);
      const parts = shares.map((share, place) => {
        const part = painted("", place);
        part.style.flexGrow = share;
        return part;
      });
      bar.push(element("span", "shares", ...parts));
      facts.push(...shares.flatMap((share, place) => (share ? [`${system.lists[place]} ${share}%`] : [])));
    }
    const title = element("span", "title", data.titles[doc] || data.docIds[doc]);
    const cells = [element("span", "rank", rank), title, badge, element("small", "", facts.join(" · ")), ...bar];
    const item = element("li", isRelevant ? "hit relevant" : "hit", ...cells);
    item.dataset.doc = doc;
    return item;
  }

  function ranking(system, query) {
    const place = subject.shares ? subject.lists.indexOf(system.name) : -1;
    const name = element("span", "", ...(place < 0 ? [] : [painted("swatch", place)]), system.name);
    const heading = element("h4", "", name, element("span", "", `${data.metric} ${system.metric[query].toFixed(4)}`));
    const slot = data.slots[query];
    if (slot < 0) return element("div", "", heading);
    const [start, end] = system.offsets.slice(slot, slot + 2);
    const hits = Array.from({ length: end - start }, (_, row) => hit(system, start + row, row + 1));
    return element("div", "", heading, hits.length ? element("ol", "", ...hits) : element("p", "note", "No hits."));
  }

  function choose(query) {
    chosen = query;
    for (const button of list.children) button.setAttribute("aria-current", Number(button.dataset.query) === query);
    const shares = subject.shares ? "A bar shows each list's share of the fused score." : "";
    detail.replaceChildren(
      element("h3", "", `Query ${data.ids[query]}`),
      element("p", "query-text", data.texts[query]),
      element("div", "rankings", ...data.systems.map((system) => ranking(system, query))),
      element("p", "note", data.slots[query] < 0 ? "This query's hits are not in this file." : shares),
    );
  }

  search.addEventListener("input", filter);
  search.addEventListener("keydown", ({ key }) => key === "Enter" && found.length && choose(found[0]));
  order.addEventListener("change", filter);
  list.addEventListener("scroll", () => list.scrollHeight - list.scrollTop < 3 * list.clientHeight && listMore());
  list.addEventListener("click", ({ target }) => {
    const button = target.closest("button");
    if (button) choose(Number(button.dataset.query));
  });
  // Pointing at a hit marks the same document in every list.
  const mark = (doc) => {
    for (const item of detail.querySelectorAll(".hit")) item.classList.toggle("same", item.dataset.doc === doc);
  };
  detail.addEventListener("pointerover", ({ target }) => mark(target.closest(".hit")?.dataset.doc));
  detail.addEventListener("pointerleave", () => mark());

  filter();
  choose(0);
  return choose;
}
