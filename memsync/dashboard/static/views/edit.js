// One form adds an entry, edits one, or settles a conflict with a text of your own.

import { entryRoute, get, send } from "../api.js";
import { fill, h, refill } from "../dom.js";
import { entryLink, field, heading, link, problem, select, toast } from "../parts.js";
import { count, headline } from "../words.js";
import { versions } from "./conflicts.js";

// What was typed and not saved, by entry, so that a look at another view loses nothing.
const drafts = new Map();
addEventListener("beforeunload", (event) => drafts.size && event.preventDefault());

const list = (text, separator) => text.split(separator).map((each) => each.trim()).filter(Boolean);
// A textarea gives back "\n" whatever it was given.
const plain = (text) => text.replace(/\r\n?/g, "\n");

const valuesOf = (entry) => ({
  text: plain(entry.text), title: entry.title ?? "", kind: entry.kind, layer: entry.layer, key: entry.key ?? "",
  tags: entry.tags.join(", "), files: entry.files.join("\n"),
  extend: entry.mode === "extend", lock: entry.locked, pin: entry.pinned, private: entry.scope === "private",
});

async function add(values) {
  const given = { ...values, tags: list(values.tags, ","), files: list(values.files, "\n") };
  const { action, entry, similar } = await send("POST", "entries", Object.fromEntries(Object.entries(given).filter(([, value]) => value)));
  const alike = similar.length > 0 && [" ", count(similar.length, "entry looks", "entries look"), " similar."];
  toast(action === "added" ? ["Added.", alike] : "That entry is already there.");
  return entry;
}

/** Sends only the fields that were changed here, so a teammate's change to another one stays. */
async function change(base, values) {
  const before = valuesOf(base);
  const body = Object.fromEntries(Object.entries(values).filter(([name, value]) => value !== before[name]));
  if ("text" in body) body.based_on = base.text;
  if ("files" in body) body.files = list(values.files, "\n");
  if ("tags" in body) {
    const [was, now] = [before.tags, values.tags].map((each) => list(each, ","));
    body.tags = now.filter((tag) => !was.includes(tag));
    body.untags = base.tags.filter((tag) => !list(tag, ",").every((part) => now.includes(part)));
  }
  if (!Object.keys(body).length) return base;
  const { entry } = await send("PATCH", entryRoute(base.id), body);
  toast("Saved.");
  return entry;
}

async function resolve({ id }, { text }) {
  const { entry } = await send("POST", entryRoute(id, "resolve"), { text });
  toast("Conflict settled.");
  return entry;
}

function details(values, kinds, layers, isNew) {
  const input = (name, more) => h("input", { name, value: values[name], autocomplete: "off", ...more });
  const tick = (name, label) => h("label.line", h("input", { type: "checkbox", name, checked: values[name] }), label);
  return h(".card.stack.tight",
    field("Kind", select("kind", [...new Set([...kinds, values.kind])], values.kind)),
    field("Layer", input("layer", { list: "layers", required: true }), "A folder; “.” is the whole repository."),
    h("datalist", { id: "layers" }, layers.map(({ layer }) => h("option", { value: layer }))),
    field("Key", input("key"), "Overrides an inherited entry with this key."),
    field("Tags", input("tags", { placeholder: "postgres, http" })),
    field("Files", h("textarea", { name: "files", rows: 2, placeholder: "One glob a line" }, values.files)),
    tick("extend", "Extend, instead of overriding"), tick("lock", "Lock against overrides"), tick("pin", "Pin"),
    isNew && tick("private", "Private: never synced"));
}

export default async function edit({ params: { id, layer = ".", key, kind = "note" }, summary }) {
  const blank = { id: "", text: "", kind, layer, key, tags: [], files: [], locked: false, pinned: false };
  const [current, layers] = await Promise.all([id ? get(entryRoute(id)) : blank, get("layers")]);
  const place = id ? current.id : link("edit", { layer, key }); // an override's draft is not another's
  const draft = drafts.get(place) ?? { base: current, values: valuesOf(current) };
  const { disputed } = draft.base;
  const [meanwhile, trouble] = [h(".stack.unless-empty", { "aria-live": "polite" }), h(".unless-empty")];

  function oninput({ target }) {
    draft.values[target.name] = target.type === "checkbox" ? target.checked : target.value;
    drafts.set(place, draft);
  }

  async function refresh() {
    if (!id) return;
    const now = await get(entryRoute(id));
    if (disputed) return refill(meanwhile, now.disputed ? h(".card", versions(now)) : h("p.notice", "Someone has settled this conflict meanwhile."));
    const accept = () => {
      draft.base = { ...draft.base, text: now.text };
      fill(trouble);
      fill(meanwhile);
      form.elements.text.focus();
    };
    refill(meanwhile, now.text !== draft.base.text && h(".notice.stack.tight",
      h("b", `${now.author ?? "Someone"} changed this text while you were editing. It now reads:`),
      h("pre", now.text),
      h("", h("button", { type: "button", onclick: accept }, "Let my text replace it"))));
  }

  async function onsubmit(event) {
    event.preventDefault();
    if (save.ariaDisabled) return;
    save.ariaDisabled = "true";
    try {
      const entry = await (id ? (disputed ? resolve : change)(draft.base, draft.values) : add(draft.values));
      drafts.delete(place);
      location.replace(entryLink(entry.id));
    } catch (error) {
      fill(trouble, problem(error));
      save.ariaDisabled = null;
    }
  }

  const save = h("button.primary", disputed ? "Settle with this text" : id ? "Save" : "Add entry");
  const cancel = h("a.button", { href: id ? entryLink(id) : link("entries"), onclick: () => drafts.delete(place) }, "Cancel");
  const form = h("form", { class: !disputed && "split", oninput, onsubmit },
    h(".card.stack",
      !disputed && field("Title (optional)", h("input", { name: "title", value: draft.values.title, autocomplete: "off" })),
      field("Text", h("textarea", { name: "text", rows: 14, required: current.mode !== "disable", "data-start": true }, draft.values.text), "Markdown. Ctrl+Enter saves."),
      trouble,
      h(".line", save, cancel)),
    !disputed && details(draft.values, summary.kinds, layers, !id));
  const title = disputed ? "Settle a conflict" : id ? "Edit entry" : "New entry";
  const about = id ? headline(current) : "One fact, rule or decision that an assistant should know.";
  return { node: h(".stack", heading(title, about), meanwhile, form), refresh, under: disputed ? "conflicts" : "entries" };
}
