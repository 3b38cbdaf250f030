// Shows one dataset at a time, and draws its charts when it is first shown.
(() => {
  const read = (id) => JSON.parse(document.getElementById(id).textContent);
  const { figures, colours } = read("page");
  const panels = [...document.querySelectorAll(".panel")];
  const tabs = [...document.querySelectorAll("[role=tab]")];
  const choosers = [];

  // Plotly is slow to start, so it waits until the rest of the page is shown and works.
  const plotly = new Promise((onload) =>
    addEventListener("load", () => {
      // With this first line, Chrome compiles it all on another thread.
      const source = ["//# allFunctionsCalledOnLoad\n", document.getElementById("plotly").textContent];
      const code = new Blob(source, { type: "text/javascript" });
      document.head.append(Object.assign(document.createElement("script"), { src: URL.createObjectURL(code), onload }));
    }),
  );

  async function draw() {
    await plotly;
    for (const element of document.querySelectorAll(".chart")) {
      if (!element.offsetWidth) continue;
      if (element.data) {
        Plotly.Plots.resize(element);
        continue;
      }
      const { scope, chart } = element.dataset;
      const { data, layout } = figures[scope][chart];
      try {
        await Plotly.newPlot(element, data, layout, { displayModeBar: false, responsive: true });
        if (chart === "queries") element.on("plotly_click", ({ points }) => choosers[scope](points[0].x));
      } catch (error) {
        element.textContent = `This chart could not be drawn: ${error.message}`;
        reportError(error);
      }
      // Lets the page paint and answer between charts.
      await new Promise((resolve) => setTimeout(resolve));
    }
    document.body.dataset.ready = "true";
  }

  function show(chosen) {
    delete document.body.dataset.ready;
    panels.forEach((panel, scope) => (panel.hidden = scope !== chosen));
    tabs.forEach((tab, scope) => tab.setAttribute("aria-selected", scope === chosen));
    choosers[chosen] ??= queryBrowser(panels[chosen].querySelector(".queries"), read(`queries-${chosen}`), colours);
    draw();
  }

  tabs.forEach((tab, scope) => tab.addEventListener("click", () => show(scope)));
  show(0);
})();
