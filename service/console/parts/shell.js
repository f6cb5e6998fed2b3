// What surrounds every page: the navigation, and the choice of light or dark.
import { toasts } from "./dialog.js";
import { h } from "./dom.js";

const THEMES = ["auto", "light", "dark"];
const ITEM = "everlearn-theme";

/** Returns the element that pages go in. */
export function mountShell(links, extras) {
  const main = document.querySelector("main");
  main.before(
    h("button", { class: "skip", onclick: () => main.focus() }, "Skip to the page"),
    h(
      "header",
      { class: "side" },
      h(
        "a",
        { class: "brand", href: "./#/models" },
        h("img", { src: "console/icon.svg", alt: "" }),
        "Everlearn",
      ),
      h("nav", { "aria-label": "Sections" }, links),
      h("div", { class: "extras" }, extras, themeButton()),
    ),
  );
  main.after(toasts);
  return main;
}

function themeButton() {
  let theme;
  const use = (chosen) => {
    document.documentElement.dataset.theme = theme = chosen;
    button.textContent = `Theme: ${theme}`;
  };
  const onclick = () => {
    use(THEMES[(THEMES.indexOf(theme) + 1) % THEMES.length]);
    localStorage.setItem(ITEM, theme);
  };
  const button = h("button", { class: "quiet", onclick });
  use(localStorage.getItem(ITEM) ?? "auto");
  return button;
}
