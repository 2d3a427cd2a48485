"""A reader for each format of manifest. One that does not parse raises ValueError."""

from __future__ import annotations

import json
import re
import tomllib
from collections.abc import Callable, Iterator
from typing import Any
from xml.etree import ElementTree

from memsync.code.configs import table
from memsync.code.manifests.dependency import Dependency, canonical, lines_of

COMPOSE_LIMIT = 1 << 18  # characters; YAML is slow to read

_REQUIREMENTS = re.compile(r"(?:^|/)(?:(?:\w+[-_.])?requirements[^/]{0,60}|requirements/[^/]+)$")
_COMPOSE = re.compile(r"(?:docker-)?compose(?:[-.][-.\w]*)?\.ya?ml")
_REQUIREMENT = re.compile(r"\s*+([A-Za-z0-9][-.\w]*+)\s*+(?:$|[\[(<>=!~;@#\\]|--)")
_LOCAL = ("workspace:", "file:", "link:", "portal:", "./", "../")
_GEM = re.compile(r"""gem[ (]+['"]([-.\w]+)['"]""")
_GRADLE = re.compile(r"""\s*+(\w++)[ (]++(?:platform\()?['"]([-.\w]++:[-.\w]++)""")

_Read = tuple[object, list[Dependency], list[str]]  # its name, dependencies and tools


def reader_of(path: str) -> tuple[str, Callable[[str], _Read]] | None:
    """Returns the ecosystem and the parser for a manifest's path, or None if it is not one."""
    path = path.lower()
    name = path.rpartition("/")[2]
    if name.endswith((".txt", ".in")) and _REQUIREMENTS.search(path) and "lock" not in name:
        return "pypi", requirements
    return ("image", _compose) if _COMPOSE.fullmatch(name) else _READERS.get(name)


def _named(listed: object, runtime: bool) -> Iterator[Dependency]:
    for name, how in table(listed).items():
        local = "path" in how if isinstance(how, dict) else str(how).startswith(_LOCAL)
        yield Dependency(name, runtime and not table(how).get("optional"), local=local)


def _specified(specs: object, runtime: bool) -> Iterator[Dependency]:
    for spec in specs if isinstance(specs, list) else ():
        if isinstance(spec, str) and (found := _REQUIREMENT.match(spec)):
            yield Dependency(found[1], runtime, local="file:" in spec)


def _package_json(text: str) -> _Read:
    data = table(json.loads(text))
    found = list(_named(data.get("dependencies"), True))
    for section in ("devDependencies", "peerDependencies", "optionalDependencies"):
        found += _named(data.get(section), False)
    manager = data.get("packageManager")
    return data.get("name"), found, [manager.partition("@")[0]] if isinstance(manager, str) else []


def _composer(text: str) -> _Read:
    data = table(json.loads(text))
    found = (*_named(data.get("require"), True), *_named(data.get("require-dev"), False))
    return data.get("name"), [each for each in found if "/" in each.name], []  # not PHP itself


def _pyproject(text: str) -> _Read:
    data = tomllib.loads(text)
    project, tool = table(data, "project"), table(data, "tool")
    poetry = table(tool, "poetry")
    found = list(_specified(project.get("dependencies"), True))
    for specs in (
        *table(project, "optional-dependencies").values(),
        *table(data, "dependency-groups").values(),
        *table(tool, "pdm", "dev-dependencies").values(),
        *(table(env).get("dependencies") for env in table(tool, "hatch", "envs").values()),
        table(tool, "uv").get("dev-dependencies"),
    ):
        found += _specified(specs, False)
    found += _named(poetry.get("dependencies"), True)
    found += _named(poetry.get("dev-dependencies"), False)
    for name, group in table(poetry, "group").items():
        found += _named(table(group, "dependencies"), name == "main")
    sources = table(tool, "uv", "sources").items()
    near = {canonical("pypi", n) for n, how in sources if table(how).keys() & {"workspace", "path"}}
    found = [
        each._replace(local=each.local or canonical("pypi", each.name) in near)
        for each in found
        if each.name.lower() != "python"
    ]
    builders = _specified(table(data, "build-system").get("requires"), False)
    return project.get("name") or poetry.get("name"), found, [*tool, *(b.name for b in builders)]


def _pipfile(text: str) -> _Read:
    data = tomllib.loads(text)
    return "", [*_named(data.get("packages"), True), *_named(data.get("dev-packages"), False)], []


def requirements(text: str) -> _Read:
    lines = text.split("\n")
    if any(line.partition("#")[2].split()[:1] == ["via"] for line in lines):
        return "", [], []  # compiled from another file
    found = []
    for number, line in enumerate(lines, 1):
        named = _REQUIREMENT.match(line.partition("#egg=")[2] or line)
        if named and not named[1].endswith((".whl", ".zip", ".tar.gz")):
            found.append(Dependency(named[1], True, number, "file:" in line or "-e ." in line))
    return "", found, []


def _cargo(text: str) -> _Read:
    data = tomllib.loads(text)
    found = []
    for holder in (data, table(data, "workspace"), *table(data, "target").values()):
        for section in ("dependencies", "dev-dependencies", "build-dependencies"):
            listed = table(holder, section)
            for each in _named(listed, section == "dependencies"):
                found.append(
                    each._replace(name=str(table(listed, each.name).get("package", each.name)))
                )
    return table(data, "package").get("name"), found, []


def _go_mod(text: str) -> _Read:
    own, block, near, required = "", "", set(), []
    for number, line in enumerate(text.split("\n"), 1):
        code, _, comment = line.partition("//")
        words = [*block.split(), *code.replace('"', "").replace("(", " ( ").split()]
        if words[-1:] in (["("], [")"]):
            block = words[0] if words[-1] == "(" else ""
        elif len(words) < 2:
            continue
        elif words[0] == "module":
            own = words[1]
        elif words[0] == "replace" and words[-1].startswith((".", "/")):
            near.add(words[1])
        elif words[0] == "require" and not comment.strip().startswith("indirect"):
            if len(words) != 3:
                raise ValueError("a requirement has no version")
            required.append((words[1], number))
    if block or not own:
        raise ValueError("it is cut short")
    return own, [Dependency(name, True, number, name in near) for name, number in required], []


def _gemfile(text: str) -> _Read:
    found = []
    blocks: list[bool] = []  # whether each open block is for development
    for number, line in enumerate(text.split("\n"), 1):
        code = line.partition("#")[0].strip()
        is_aside = any(blocks[-1:]) or (
            "group" in code and bool(re.search("development|test", code))
        )
        if named := _GEM.match(code):
            found.append(Dependency(named[1], not is_aside, number, "path:" in code))
        elif code.startswith(("if ", "unless ", "case ")) or re.search(r" do(?: \|\w+\|)?$", code):
            blocks.append(is_aside)
        elif code == "end":
            del blocks[-1:]
    return "", found, []


def _gradle(text: str) -> _Read:
    if text.count("{") != text.count("}"):
        raise ValueError("it is cut short")
    text = re.sub(r"(?s)(?<!\S)/\*.*?(?:\*/|\Z)", lambda c: "\n" * c[0].count("\n"), text)
    runtime = ("implementation", "api", "compile", "runtimeOnly")
    lines = enumerate(map(_GRADLE.match, text.split("\n")), 1)
    return "", [Dependency(m[2], m[1] in runtime, number) for number, m in lines if m], []


def _pom(text: str) -> _Read:

    if "<!ENTITY" in text:
        raise ValueError("entities can expand without bound")
    try:
        project = ElementTree.fromstring(text.lstrip())
    except ElementTree.ParseError as error:
        raise ValueError(error) from None
    lines = lines_of("maven", text)

    def named(element: ElementTree.Element) -> Dependency:
        group, artifact, scope = (
            element.findtext(f"{{*}}{tag}", "").strip()
            for tag in ("groupId", "artifactId", "scope")
        )
        runtime, line = scope in ("", "compile", "runtime"), lines.get(artifact.lower(), 1)
        return Dependency(f"{group}:{artifact}", runtime, line, group == "${project.groupId}")

    return (
        named(project).name,
        list(map(named, project.findall("{*}dependencies/{*}dependency"))),
        [],
    )


def _compose(text: str) -> _Read:
    import yaml  # noqa: PLC0415 - a heavy package

    def under(node: object) -> list[tuple[Any, Any]]:
        return node.value if isinstance(node, yaml.MappingNode) else []

    if len(text) > COMPOSE_LIMIT:
        raise ValueError("it is too large")
    try:  # as nodes, which keep their lines and never expand an alias
        top = yaml.compose(text, yaml.SafeLoader)
    except yaml.YAMLError as error:
        raise ValueError(error) from None
    if top is None:
        raise ValueError("it is empty")
    found = []
    services = next((under(value) for key, value in under(top) if key.value == "services"), [])
    for service in {id(node): node for _, node in services}.values():
        fields = {k.value: v for k, v in under(service) if isinstance(k.value, str)}
        if isinstance(image := fields.get("image"), yaml.ScalarNode):
            name = re.split("[:@]", image.value.rpartition("/")[2])[0]  # whoever publishes it
            if name and "$" not in name:
                found.append(Dependency(name, True, image.start_mark.line + 1, "build" in fields))
    return "", found, []


_READERS: dict[str, tuple[str, Callable[[str], _Read]]] = {
    "package.json": ("npm", _package_json),
    "pyproject.toml": ("pypi", _pyproject),
    "pipfile": ("pypi", _pipfile),
    "go.mod": ("go", _go_mod),
    "cargo.toml": ("cargo", _cargo),
    "gemfile": ("gem", _gemfile),
    "pom.xml": ("maven", _pom),
    "build.gradle": ("maven", _gradle),
    "build.gradle.kts": ("maven", _gradle),
    "composer.json": ("composer", _composer),
}
