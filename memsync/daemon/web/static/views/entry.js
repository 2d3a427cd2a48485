import { entryRoute, get, send } from "../api.js";
import { h, icon, refill } from "../dom.js";
import { action, avatar, card, diff, entryLink, facts, flags, heading, kind, link, listCard, rows, when } from "../parts.js";
import { count, headline, layerName } from "../words.js";

const FIELDS = ["title", "kind", "layer", "key", "mode", "locked", "pinned", "status", "tags", "files"];

/** The only place where markup from the server enters the page; the server has sanitised it. */
const prose = (html) => Object.assign(h(".prose"), { innerHTML: html });

export const fieldText = (value) => (typeof value === "boolean" ? (value ? "yes" : "no") : [value].flat().join(", ") || "none");
export const differing = (versions) => FIELDS.filter((name) => new Set(versions.map((each) => fieldText(each[name]))).size > 1);

function revision(version, byRev) {
  const parent = byRev.get(version.parents[0]);
  const did = version.parents.length > 1 ? "merged versions" : parent ? "changed it" : "wrote it";
  return h("li", { tabindex: -1, "data-item": true, "data-key": version.rev },
    avatar(version.author),
    h(".stack.tight",
      h(".line.spread",
        h("span", h("b", version.author ?? "Someone"), ` ${did} `, h("span.soft", `via ${version.via}`)),
        h("span.soft.small", h("span.mono", version.rev.slice(0, 8)), " · ", when(version.time))),
      parent && differing([parent, version]).map((name) =>
        h("p.soft.small", `${name}: ${fieldText(parent[name])} → `, h("b", fieldText(version[name])))),
      version.diff.some((line) => line.op !== " ") && diff(version.diff)));
}

function actions({ id, scope, status, disputed }) {
  if (scope === "repo" || disputed) return null;
  const write = (verb) => () => send("POST", entryRoute(id, verb));
  if (status === "archived" || status === "superseded") return action("button", "Restore", write("restore"), "Restored.");
  return [
    status === "active" && action("button", "Archive", write("archive"), "Archived. It can be restored."),
    h("a.button.primary", { id: "edit", href: link("edit", { id }) }, icon("edit"), "Edit"),
  ];
}

function page(entry) {
  const byRev = new Map(entry.history.map((each) => [each.rev, each]));
  const notice = (text, view, label) => h("p.notice", text, " ", view && h("a", { href: link(view) }, label));
  return [
    heading(headline(entry, 80), h("span.line", kind(entry.kind), flags(entry)), actions(entry)),
    entry.disputed && notice("This entry has versions that clash.", "conflicts", "Settle the conflict"),
    entry.status === "proposed" && notice("No assistant sees this until it is approved.", "review", "Review it"),
    entry.scope === "repo" && notice(`This is read from ${entry.source}. Change it in that file.`),
    h(".split",
      h(".stack",
        entry.text && h("article.card", prose(entry.html)),
        entry.history.length > 0 && card("History",
          h("ol.timeline", entry.history.toReversed().map((each) => revision(each, byRev))),
          h("span.soft.small", count(entry.history.length, "revision")))),
      h(".stack",
        card("Details", facts([
          ["Layer", h("a", { href: link("layers", { path: entry.layer }) }, layerName(entry.layer))],
          entry.key && ["Key", [h("code", entry.key), entry.mode !== "override" && ` (${entry.mode}s)`]],
          ["Scope", entry.scope],
          entry.tags.length && ["Tags", entry.tags.map((tag) => [" ", h("a", { href: link("entries", { tag }) }, `#${tag}`)])],
          entry.files.length && ["Files", entry.files.map((glob) => h(".mono", glob))],
          ["Source", entry.source],
          entry.scope !== "repo" && ["Created", when(entry.created)],
          ["Id", h("code", entry.id.slice(0, 12))],
        ])),
        entry.links.length > 0 && listCard("Linked", rows(entry.links.map((each) =>
          h("a.row", { href: entryLink(each.id) }, h(".what", each.headline, h(".line", each.direction === "out" ? "Linked from here" : "Links here")))))))),
  ];
}

export default function entry({ params: { id } }) {
  const node = h(".stack");
  return { node, under: "entries", refresh: async () => refill(node, page(await get(entryRoute(id)))) };
}
