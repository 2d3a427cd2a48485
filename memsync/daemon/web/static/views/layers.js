import { entryRoute, get } from "../api.js";
import { h, icon, refill } from "../dom.js";
import { badge, entryRow, heading, latest, link, listCard, rows } from "../parts.js";
import { count, headline, layerName, number } from "../words.js";

const PER_LAYER = 40;

const isAbove = (upper, lower) => upper !== lower && (upper === "." || lower.startsWith(`${upper}/`));
const depth = (layer) => (layer === "." ? 0 : layer.split("/").length);

/** Layers nested under the nearest layer above each. */
function tree(layers, path) {
  const root = { layer: ".", entries: 0, repo_entries: 0, ...layers.find((each) => each.layer === "."), below: [] };
  const known = new Map([[".", root]]);
  for (const each of layers.filter(({ layer }) => layer !== ".").sort((a, b) => depth(a.layer) - depth(b.layer))) {
    const parts = each.layer.split("/");
    while (parts.length && !known.has(parts.join("/"))) parts.pop();
    known.set(each.layer, { ...each, below: [], name: each.layer.split("/").slice(parts.length).join("/") });
    known.get(parts.join("/") || ".").below.push(known.get(each.layer));
  }
  const branch = ({ layer, name, entries, repo_entries, below }) => h("li",
    h("a", { href: link("layers", { path: layer }), "data-item": true, "aria-current": layer === path && "true", class: isAbove(layer, path) && "above" },
      h("span", name ?? "root"), h("span.soft.small", number(entries + repo_entries))),
    below.length > 0 && h("ul", below.sort((a, b) => a.name.localeCompare(b.name)).map(branch)));
  return h("ul.tree", branch(root));
}

async function explained({ path, layers, entries, hidden }) {
  // An entry that disables another is in neither list.
  const disabling = new Set(hidden.filter((each) => each.reason === "disabled").map((each) => each.by));
  const switches = await Promise.all([...disabling].slice(0, PER_LAYER).map((id) => get(entryRoute(id))));
  const byId = new Map([...entries, ...switches, ...hidden.map((each) => each.entry)].map((each) => [each.id, each]));
  const overriders = new Set(hidden.filter((each) => each.reason === "overridden").map((each) => each.by));
  const keyOf = (entry) => [entry.key && h("span.mono", `key: ${entry.key}`), entry.files.length > 0 && h("span.mono", entry.files.join(" "))];

  function applying(entry) {
    const verb = entry.mode === "disable" ? "disables" : entry.mode === "extend" ? "extends" : overriders.has(entry.id) && "overrides";
    const aside = verb ? badge(verb, "accent") : entry.layer === path ? badge("set here", "accent") : badge("inherited");
    return entryRow(entry, { detail: keyOf(entry), aside });
  }

  function struck({ entry, reason, by }) {
    const cause = byId.get(by);
    const where = cause ? ` in ${layerName(cause.layer)}` : "";
    const why = {
      overridden: `Overridden${where}${cause ? ` by “${headline(cause, 50)}”` : ""}`,
      disabled: `Switched off${where}`,
      locked: `Ignored, as the key is locked${where}`,
      files: "Its globs match other files",
    }[reason];
    const label = { locked: "locked out", files: "other files" }[reason] ?? reason;
    return entryRow(entry, { struck: true, detail: [keyOf(entry), h("span", why)], aside: badge(label, reason === "files" ? null : "bad") });
  }

  // What needs explaining comes first, so that a long layer cannot push it out of sight.
  const interest = (entry) => overriders.has(entry.id) * 2 + (entry.mode !== "override" || entry.locked) + Boolean(entry.key);
  const strata = [...new Set([...layers, ...[...byId.values()].map((each) => each.layer)])].map((layer) => {
    const off = hidden.filter((each) => each.entry.layer === layer);
    const on = [...switches, ...entries].filter((each) => each.layer === layer).sort((a, b) => interest(b) - interest(a));
    const shown = [...off.slice(0, PER_LAYER).map(struck), ...on.slice(0, PER_LAYER).map(applying)];
    const more = off.length + on.length - shown.length;
    if (more) shown.push(h("a.row.soft", { href: link("entries", { layer }) }, `${number(more)} more: see all in this layer`));
    return shown.length > 0 && h("li", listCard(layerName(layer), rows(shown), h("span.soft.small", `${number(on.length)} in effect`)));
  });
  return [
    h("p", h("b", count(entries.length, "entry applies", "entries apply")), " in ", h("code", layerName(path)), hidden.length > 0 && h("span.soft", `, and ${count(hidden.length, "is", "are")} hidden`), ". ", h("span.soft", "The nearest layer comes first.")),
    h("ol.strata.stack", strata.reverse()),
  ];
}

export default function layers({ params: { path = "." } }) {
  const [side, body] = [h("aside.card.branches", { "aria-label": "Layers" }), h(".stack")];
  const effective = latest(async () => explained(await get("effective", { path })), (content) => refill(body, content));
  const refresh = () => Promise.all([effective(), get("layers").then((all) => refill(side, tree(all, path)))]);

  function onsubmit(event) {
    event.preventDefault();
    location.hash = link("layers", { path: event.target.elements.path.value.trim() });
  }

  const node = h(".stack",
    heading("Layers", "A folder inherits from every folder above it. See what applies where, and why.",
      h("a.button", { href: link("edit", { layer: path }) }, icon("add"), "Add here")),
    h(".split.led",
      h(".stack.tight",
        h("form.line", { onsubmit }, h("input.grow", { name: "path", placeholder: "Any file or folder, then Enter", "aria-label": "Path", autocomplete: "off" })),
        side),
      body));
  return { node, refresh, keepsPlace: true };
}
