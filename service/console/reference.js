// The API's reference page, drawn from the server's own OpenAPI description.
import { get } from "./parts/api.js";
import { fill, h } from "./parts/dom.js";
import { prose, schemaReader } from "./parts/schema.js";
import { mountShell } from "./parts/shell.js";
import { badge, card, failure, heading } from "./parts/widgets.js";

const TONES = { get: "info", post: "good", delete: "bad" };
const SUMMARY =
  "Where the server has keys, send `Authorization: Bearer KEY`. Errors are RFC 9457 problem details.";

function operation(
  { method, path, summary, description, parameters = [], requestBody, responses = {} },
  reader,
) {
  const [brief, ...rest] = (description ?? summary ?? "").split("\n\n");
  const contents = (title, { content = {} }) =>
    Object.entries(content).map(([type, media]) => [
      h("h3", {}, title, " ", h("code", { class: "muted" }, type)),
      reader.described(media),
    ]);
  const replies = Object.entries(responses).filter(([status]) => status < 300);
  const refusals = Object.entries(responses).filter(([status]) => !(status < 300));
  const body = h("div", { class: "stack" });
  const ontoggle = () =>
    fill(
      body,
      rest.map((paragraph) => h("p", {}, prose(paragraph))),
      parameters.length > 0 && [h("h3", {}, "Parameters"), reader.parameters(parameters)],
      contents("Request", requestBody ?? {}),
      replies.map(([status, reply]) =>
        reply.content ? contents(`Reply ${status}`, reply) : h("h3", {}, `Reply ${status}`),
      ),
      refusals.map(([status, reply]) =>
        h("p", { class: "muted small" }, badge(status), " ", prose(reader.resolved(reply).description)),
      ),
    );
  const name = [badge(method.toUpperCase(), TONES[method] ?? "warn"), h("code", {}, path)];
  const line = h("summary", {}, name, h("span", { class: "muted" }, prose(brief)));
  return h("li", {}, h("details", { class: "operation", ontoggle }, line, body));
}

function sections(description) {
  const reader = schemaReader(description);
  const operations = Object.entries(description.paths).flatMap(([path, methods]) =>
    Object.entries(methods).map(([method, details]) => ({ ...details, method, path })),
  );
  return [...Map.groupBy(operations, ({ tags }) => tags?.[0] ?? "other")].map(([tag, members]) => {
    const title = tag[0].toUpperCase() + tag.slice(1);
    const list = h(
      "ul",
      { class: "entries" },
      members.map((member) => operation(member, reader)),
    );
    const section = Object.assign(card(title, {}, list), { id: tag.replaceAll(/\W/g, "-") });
    return [h("a", { href: `#${section.id}` }, title), section];
  });
}

const found = await get("openapi.json").then(sections, (error) => [[null, failure(error)]]);
const main = mountShell(
  found.map(([link]) => link),
  h("a", { href: "./" }, "Console"),
);
const top = heading(
  "API reference",
  prose(SUMMARY),
  h("a", { class: "button", href: "openapi.json" }, "openapi.json"),
);
fill(
  main,
  h(
    "div",
    { class: "page" },
    top,
    found.map(([, section]) => section),
  ),
);
// The browser looked for the address's section before it was drawn.
document.getElementById(location.hash.slice(1))?.scrollIntoView();
