"""How many calls within a repository resolve, and how many of those rightly.

    python -m benchmarks.resolution REPO...

With an oracle (jedi for Python, the compiler's checker for TypeScript), a seeded sample of all
calls is put to it, tests included. Then:

within     The oracle finds the called name declared in the repository, as anything at all: a
           function or a class, but also a parameter, a field or a variable that holds a callback.
share      Of those, the calls that resolve.
           "Of symbols" counts only the calls whose declaration is a symbol of the called name.
precision  Of the calls that resolve and that the oracle has an answer for, in the repository or
           outside it, those where the two agree. Any overload of a function counts as it.

A call that the oracle has no answer for counts in neither. The repository's own dependencies are
not installed, so the oracles know only the standard libraries.

With no oracle, in every language: of all calls whose name some symbol of that family of languages
has, and which are not known to be external, those that resolve. This counts `items.append()`
against us if any class has an `append`, and says nothing of precision.
"""

import argparse
import json
import os
import random
import re
import shutil
import subprocess
import sys
from collections import defaultdict
from functools import cache
from pathlib import Path

from benchmarks.peers import HOME
from benchmarks.rig import report
from memsync.code.extract import extract
from memsync.code.languages import language_of
from memsync.code.linking import Linker
from memsync.code.modules import Modules, family_of, is_config
from memsync.code.sources import Unindexable, read_source

# Each reads [path, line, column] questions, and answers each with [path, line] declarations.
_JEDI = """
import functools, json, os, sys, jedi
root = sys.argv[1]
project = jedi.Project(root, added_sys_path=[os.path.join(root, "src")])
here = jedi.InterpreterEnvironment()

@functools.lru_cache(1)
def script(path):
    return jedi.Script(path=os.path.join(root, path), project=project, environment=here)

def answer(path, line, column):
    try:
        names = script(path).goto(line, column, follow_imports=True)
    except Exception:
        return []
    return [[os.path.relpath(name.module_path or "/", root), name.line] for name in names]

json.dump([answer(*question) for question in json.load(sys.stdin)["questions"]], sys.stdout)
"""

_CHECKER = """
const ts = require("typescript"), fs = require("fs"), paths = require("path");
const root = process.argv[1], { files, questions } = JSON.parse(fs.readFileSync(0, "utf8"));
const full = (path) => paths.join(root, path);
const configOf = (path) => ts.findConfigFile(paths.dirname(full(path)), ts.sys.fileExists);
const host = { ...ts.sys, onUnRecoverableConfigFileDiagnostic() {} };
const answers = new Map();
for (const config of new Set(questions.map(([path]) => configOf(path)))) {
  const own = (config && ts.getParsedCommandLineOfConfigFile(config, {}, host)?.options) || {};
  const program = ts.createProgram(files.filter((path) => configOf(path) === config).map(full), {
    ...own, target: ts.ScriptTarget.ESNext, module: ts.ModuleKind.Preserve, types: [],
    moduleResolution: ts.ModuleResolutionKind.Bundler, jsx: ts.JsxEmit.Preserve, allowJs: true,
    traceResolution: false,
  });
  const checker = program.getTypeChecker();
  for (const question of questions.filter(([path]) => configOf(path) === config)) {
    const [path, line, column] = question, file = program.getSourceFile(full(path));
    const name = ts.getTokenAtPosition(file, file.getPositionOfLineAndCharacter(line - 1, column));
    let symbol = checker.getSymbolAtLocation(name);
    if (symbol && symbol.flags & ts.SymbolFlags.Alias) symbol = checker.getAliasedSymbol(symbol);
    answers.set(question, (symbol?.declarations ?? []).map((node) => {
      const source = node.getSourceFile(), start = (node.name ?? node).getStart();
      return [paths.relative(root, source.fileName),
              source.getLineAndCharacterOfPosition(start).line + 1];
    }));
  }
}
console.log(JSON.stringify(questions.map((question) => answers.get(question))));
"""


class Loaded:
    """A `Codebase` in memory, from each file's bytes."""

    def __init__(self, sources, configs):
        self.sources, self.configs = sources, configs
        self.paths = {path: extract(language_of(path), sources[path]) for path in sorted(sources)}
        self.facts = self.paths.get
        self.lines = cache(lambda path: sources[path].decode().split("\n"))
        self._defining, self._using = defaultdict(list), defaultdict(list)
        for path, facts in self.paths.items():
            for name in {symbol.name for symbol in facts.symbols}:
                self._defining[name].append(path)
            for name in {used.name for used in (*facts.calls, *facts.imports)}:
                self._using[name].append(path)

    def defining(self, name):
        return self._defining.get(name, [])

    def using(self, name):
        return self._using.get(name, [])

    def mentioning(self, name):
        return [path for path in self.paths if name.encode() in self.sources[path]]

    def importing(self, path):
        targets = Modules(self.paths, self.configs).targets
        return [
            other
            for other, facts in self.paths.items()
            if any(path in targets(other, imported) for imported in facts.imports)
        ]


def load(root):
    sources, configs = {}, {}
    for listed in subprocess.check_output(["git", "-C", root, "ls-files", "-z"]).split(b"\0"):
        path = os.fsdecode(listed)
        try:
            if is_config(path):
                configs[path] = read_source(root, path).decode()
            elif language_of(path):
                sources[path] = read_source(root, path)
        except Unindexable:
            continue
    return Loaded(sources, configs)


def jedi():
    python = HOME / "jedi" / "bin" / "python"
    if not (HOME / "jedi" / "ready").exists():
        subprocess.run([sys.executable, "-m", "venv", HOME / "jedi"], check=True)
        subprocess.run([python, "-m", "pip", "install", "-qq", "jedi==0.19.*"], check=True)
        # Its stubs of old releases of packages would hide a repository that is one of those.
        for stubs in list(HOME.glob("jedi/lib/*/site-packages/jedi/*/typeshed/third_party/*/*")):
            shutil.rmtree(stubs) if stubs.is_dir() else stubs.unlink()
        (HOME / "jedi" / "ready").touch()
    return [python, "-c", _JEDI], HOME / "jedi"


def checker():
    """None without Node.js."""
    home = HOME / "oracles"
    if not shutil.which("npm"):
        return None
    if not (home / "node_modules" / "typescript").exists():
        subprocess.run(
            ["npm", "install", "--silent", "--prefix", home, "typescript@5.9"], check=True
        )
    return ["node", "-e", _CHECKER], home


ORACLES = {"python": jedi, "typescript": checker}


def sampled(codebase, calls, size):
    """Calls with their columns. Facts have none, so one whose line has it twice is passed over."""
    sample = []
    for path, call in random.Random(0).sample(calls, len(calls)):
        before = r"(?<=\.)" if call.receiver else r"(?<![\w$.#/])"
        pattern = before + re.escape(call.name) + r"(?=!?(\?\.)?[(<`]|\s*$|\s*/?>|\s\w+=)"
        places = list(re.finditer(pattern, codebase.lines(path)[call.line - 1]))
        if len(places) == 1:
            sample.append((path, call, places[0].start()))
        if len(sample) == size:
            break
    return sorted(sample)


def ask(oracle, root, files, sample):
    command, home = oracle
    questions = [[path, call.line, column] for path, call, column in sample]
    asked = json.dumps({"files": files, "questions": questions}).encode()
    return json.loads(subprocess.check_output([*command, root], input=asked, cwd=home))


def name_line(codebase, path, symbol):
    lines = codebase.lines(path)
    for number in range(symbol.start_line, symbol.end_line + 1):
        if symbol.name in lines[number - 1] and not lines[number - 1].lstrip().startswith("@"):
            return number
    return symbol.start_line


def is_symbol(codebase, path, line, name):
    symbols = codebase.facts(path).symbols if path in codebase.paths else ()
    return any(s.name == name and name_line(codebase, path, s) == line for s in symbols)


def agrees(codebase, place, declarations):
    """Whether the oracle names that symbol, or one of its overloads."""
    symbols = codebase.facts(place.path).symbols
    ours = symbols[place.index]
    alike = [s for s in symbols if (s.qualified, s.parent) == (ours.qualified, ours.parent)]
    python = family_of(place.path) == "python"
    # The checker gives all of a function's overloads by itself.
    heads = {name_line(codebase, place.path, s) for s in (alike if python else [ours])}
    return any(path == place.path and line in heads for path, line in declarations)


def percent(part, whole):
    return f"{part / whole:.1%} ({part} of {whole})" if whole else "none"


def judge(name, codebase, linker, sample, answers):
    within = resolved = symbolic = found_symbol = answered = right = 0
    for (path, call, _), declarations in zip(sample, answers, strict=True):
        place = linker.resolve(path, call)
        if any(found in codebase.paths for found, _ in declarations):
            within += 1
            resolved += bool(place)
        if any(is_symbol(codebase, found, line, call.name) for found, line in declarations):
            symbolic += 1
            found_symbol += bool(place)
        if place and declarations:
            answered += 1
            right += agrees(codebase, place, declarations)
    report(f"{name}: share", percent(resolved, within), "at least 70%", resolved >= 0.7 * within)
    report(f"{name}: share of symbols", percent(found_symbol, symbolic))
    report(f"{name}: precision", percent(right, answered), "over 95%", right > 0.95 * answered)


def by_language(codebase):
    calls = defaultdict(list)
    for path, facts in codebase.paths.items():
        language = "typescript" if facts.language == "tsx" else facts.language
        calls[language] += [(path, call) for call in facts.calls]
    return calls


def measure(root, size):
    codebase = load(root)
    linker = Linker(codebase)
    for language, calls in sorted(by_language(codebase).items()):
        name = f"{Path(root).name}, {language}"
        named = [
            bool(linker.resolve(path, call))
            for path, call in calls
            if any(family_of(other) == family_of(path) for other in codebase.defining(call.name))
            and not linker.is_external(path, call)
        ]
        if named:
            report(f"{name}: with no oracle", percent(sum(named), len(named)))
        if named and size and language in ORACLES and (oracle := ORACLES[language]()):
            sample = sampled(codebase, calls, size)
            answers = ask(oracle, root, sorted({path for path, _ in calls}), sample)
            judge(name, codebase, linker, sample, answers)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__.partition("\n")[0])
    parser.add_argument("repositories", nargs="+", metavar="REPO")
    parser.add_argument("--sample", type=int, default=1000, help="calls to put to an oracle")
    arguments = parser.parse_args()
    for repository in arguments.repositories:
        measure(os.path.realpath(repository), arguments.sample)
