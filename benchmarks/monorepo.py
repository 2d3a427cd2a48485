"""Hooks, search and the code index in a generated monorepo of 50,000 files."""

import json
import random
import shutil
import subprocess

from benchmarks.rig import ROOT, Prose

PACKAGES, FOLDERS, FILES = 200, 27, 250  # the last two in each package
_GIT = ["git", "-c", "user.name=Ana", "-c", "user.email=ana@example.com", "-c", "gc.auto=0"]

_PYTHON = '''from {module} import {other}


def {name}(amount, {word}_id):
    """{about}."""
    return {other}(amount, {word}_id) + {number}
'''
_TYPESCRIPT = """import {{ {other} }} from "{module}";

/** {about}. */
export function {name}(amount: number, {word}Id: string): number {{
  return {other}(amount, {word}Id) + {number};
}}
"""


def generated():
    """The repository, made once. Clone it before changing it."""
    root = ROOT / ".peers" / "monorepo"
    if not root.exists():
        making = root.with_suffix(".partial")
        shutil.rmtree(making, ignore_errors=True)
        for path, text in _files(Prose(8)):
            (making / path).parent.mkdir(parents=True, exist_ok=True)
            (making / path).write_text(text)
        for words in (["init", "-q"], ["add", "."], ["commit", "-qm", "Start"], ["repack", "-dq"]):
            subprocess.run([*_GIT, *words], cwd=making, check=True)
        making.rename(root)
    return root


def _files(prose):
    yield "AGENTS.md", _guide(prose)
    yield ".gitignore", "node_modules/\ndist/\n"
    yield "package.json", json.dumps({"private": True, "workspaces": ["packages/*"]})
    for number in range(PACKAGES):
        yield from _package(prose, number)


def _package(prose, number):
    """One in four is Python. Each file calls an earlier one of its package."""
    top, is_python, pick = f"packages/p{number}", number % 4 == 0, random.Random(number)
    source, made = f"p{number}" if is_python else "src", []
    if is_python:
        yield f"{top}/pyproject.toml", f'[project]\nname = "p{number}"\n'
    else:
        yield f"{top}/package.json", json.dumps({"name": f"@shop/p{number}"})
    yield f"{top}/AGENTS.md", _guide(prose)
    if number % 5 == 0:
        yield f"{top}/{source}/area0/AGENTS.md", _guide(prose)
    for n in range(FILES):
        area, part = divmod(n % (FOLDERS - 3), 6)
        word, verb = prose.take(2).split()
        stem = f"area{area}/part{part}/{word}_{n}"
        name = f"{verb}_{word}_{n}" if is_python else f"{verb}{word.title()}{n}"
        target, other = pick.choice(made) if made else (None, "base")
        if target is None:
            module = "shop"
        else:
            module = f"{source}/{target}".replace("/", ".") if is_python else f"../../{target}"
        fields = {"name": name, "word": word, "number": n, "about": prose.take(10).capitalize()}
        text = (_PYTHON if is_python else _TYPESCRIPT).format(module=module, other=other, **fields)
        yield f"{top}/{source}/{stem}.{'py' if is_python else 'ts'}", text
        made.append((stem, name))


def _guide(prose):
    return "\n".join(f"## {prose.take(3).title()}\n\n{prose.entry()}\n" for _ in range(3))
