"""How to install and start each assistant, and what it calls its tools."""

import json
import shutil
import subprocess

from tests.kit import ROOT, write
from tests.real_assistants.model import Reply

INSTALLS = ROOT / ".assistants"
KEY = "made-up-key"


class Program:
    """An assistant. Its tool methods give the reply with which a model calls that tool."""

    name = package = version = executable = ""
    summary_request = ""  # words with which it asks the model to compact
    summary_form = "<summary>{}</summary>"
    full_context = 990_000  # the count of input tokens at which it does so

    @property
    def folder(self):
        return INSTALLS / f"{self.name}-{self.version}"

    @property
    def path(self):
        return min((self.folder / "node_modules").glob(self.executable))

    def install(self):
        if (done := self.folder / "installed").exists():
            return
        print(f"Installing {self.package} {self.version} (once)...", flush=True)
        quiet = [
            "--no-package-lock",
            "--no-audit",
            "--no-fund",
            "--ignore-scripts",
            "--loglevel=error",
        ]
        wanted = f"{self.package}@{self.version}"
        subprocess.run(["npm", "install", "--prefix", self.folder, *quiet, wanted], check=True)
        done.touch()

    def find_mcp_tools(self):
        """The call that must come before one of an MCP tool, if the program needs any."""
        return

    def wait_for_subagent(self):
        """The call that waits for a subagent, if starting one does not."""
        return


def _call(tool, **arguments):
    return Reply(tool=tool, arguments=arguments)


class Claude(Program):
    name, package, version = "claude", "@anthropic-ai/claude-code", "2.1.358"
    executable = "@anthropic-ai/claude-code/cli-wrapper.cjs"
    summary_request = "create a detailed summary"

    def configure(self, home, repo, url):
        return {
            "ANTHROPIC_BASE_URL": url,
            "ANTHROPIC_API_KEY": KEY,
            "CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC": "1",
            "DISABLE_TELEMETRY": "1",
            "DISABLE_AUTOUPDATER": "1",
        }

    def command(self, prompt, resume):
        allowed = ["--allowedTools", "Bash,Read,Edit,Write,Agent,mcp__memsync"]
        return ["node", self.path, "-p", prompt, *allowed, *["--continue"] * resume]

    def read(self, path):
        return _call("Read", file_path=str(path))

    def create(self, path, text):
        return _call("Write", file_path=str(path), content=text)

    def shell(self, command):
        return _call("Bash", command=command)

    def subagent(self, task):
        return _call("Agent", description="Help", prompt=task, run_in_background=False)

    def find_mcp_tools(self):
        return _call("ToolSearch", query="+memsync", max_results=20)

    def mcp(self, tool, **arguments):
        return _call(f"mcp__memsync__{tool}", **arguments)


class Codex(Program):
    name, package, version = "codex", "@openai/codex", "0.177.3"
    executable = ".bin/codex"
    summary_request = "CONTEXT CHECKPOINT COMPACTION"

    def configure(self, home, repo, url):
        config = f"""
            model_provider = "scripted"
            check_for_update_on_startup = false
            analytics.enabled = false
            feedback.enabled = false
            features.plugins = false
            sandbox_workspace_write.exclude_slash_tmp = true  # or it makes a /tmp/.git
            projects."{repo}".trust_level = "trusted"
            [model_providers.scripted]
            name = "scripted"
            base_url = "{url}/v1"
            env_key = "SCRIPTED_KEY"
            wire_api = "responses"
        """
        write(home, {".codex/config.toml": config})
        return {"SCRIPTED_KEY": KEY}

    def command(self, prompt, resume):
        # The long flag stands in for the user's approval of the hooks.
        flags = ["-s", "workspace-write", "--dangerously-bypass-hook-trust"]
        return [self.path, "exec", *flags, *["resume", "--last"] * resume, prompt]

    def read(self, path):
        return self.shell(f"sed -n '1,200p' {path}")

    def create(self, path, text):
        patch = f"*** Begin Patch\n*** Add File: {path}\n+{text}\n*** End Patch"
        return self._script("apply_patch", patch)

    def shell(self, command):
        return self._script("exec_command", {"cmd": command, "yield_time_ms": 30_000})

    def subagent(self, task):
        arguments = {"task_name": "helper", "message": task, "fork_turns": "none"}
        return _call("collaboration.spawn_agent", **arguments)

    def wait_for_subagent(self):
        return _call("collaboration.wait_agent", timeout_ms=120_000)

    def find_mcp_tools(self):
        return Reply(tool="exec", arguments="text(ALL_TOOLS.map(tool => tool.name))")

    def mcp(self, tool, **arguments):
        return self._script(f"mcp__memsync__{tool}", arguments)

    def _script(self, function, argument):
        patience = '// @exec: {"yield_time_ms": 120000}'
        code = f"text(await tools.{function}({json.dumps(argument)}))"
        return Reply(tool="exec", arguments=f"{patience}\n{code}")


class Gemini(Program):
    name, package, version = "gemini", "@google/gemini-cli", "0.72.0"
    executable = ".bin/gemini"
    flags = ("-m", "gemini-2.5-pro", "--approval-mode", "yolo")
    summary_request = "distilling chat history"
    summary_form = "<state_snapshot>{}</state_snapshot>"

    def configure(self, home, repo, url):
        settings = {
            "security": {"auth": {"selectedType": "gemini-api-key"}},
            "privacy": {"usageStatisticsEnabled": False},
            "telemetry": {"enabled": False},
            "general": {"enableAutoUpdate": False, "enableAutoUpdateNotification": False},
        }
        _update_json(home / ".gemini/settings.json", settings)
        _update_json(home / ".gemini/trustedFolders.json", {str(repo): "TRUST_FOLDER"})
        return {
            "GEMINI_API_KEY": KEY,
            "GOOGLE_GEMINI_BASE_URL": url,
            "GEMINI_CLI_NO_RELAUNCH": "true",
        }

    def command(self, prompt, resume):
        return [self.path, *self.flags, *["-r", "latest"] * resume, "-p", prompt]

    def on_terminal(self, prompt):
        return [self.path, *self.flags, "-i", prompt]

    def read(self, path):
        return _call("read_file", file_path=str(path))

    def create(self, path, text):
        return _call("write_file", file_path=str(path), content=text)

    def shell(self, command):
        return _call("run_shell_command", command=command)

    def subagent(self, task):
        return _call("invoke_agent", agent_name="generalist", prompt=task)

    def mcp(self, tool, **arguments):
        return _call(f"mcp_memsync_{tool}", **arguments)


class Copilot(Program):
    name, package, version = "copilot", "@github/copilot", "1.0.102"
    executable = ".bin/copilot"
    summary_request = "detailed summary of the conversation"

    def configure(self, home, repo, url):
        write(home, {".copilot/config.json": json.dumps({"trustedFolders": [str(repo)]})})
        return {
            "COPILOT_OFFLINE": "true",
            "COPILOT_PROVIDER_BASE_URL": f"{url}/v1",
            "COPILOT_PROVIDER_API_KEY": KEY,
            "COPILOT_MODEL": "gpt-4.1",
            "COPILOT_AUTO_UPDATE": "false",
            "XDG_CACHE_HOME": str(self.folder / "cache"),  # it unpacks 235 MB there
        }

    def command(self, prompt, resume):
        flags = ["--allow-all-tools", "--no-auto-update"]
        return [self.path, *flags, *["--continue"] * resume, "-p", prompt]

    def read(self, path):
        return _call("view", path=str(path))

    def create(self, path, text):
        return _call("create", path=str(path), file_text=text)

    def shell(self, command):
        return _call("bash", command=command, description="Run it")

    def subagent(self, task):
        who = {"agent_type": "general-purpose", "name": "helper", "description": "Help"}
        return _call("task", **who, prompt=task, mode="sync")

    def mcp(self, tool, **arguments):
        return _call(f"memsync-{tool}", **arguments)


class Opencode(Program):
    name, package, version = "opencode", "opencode-ai", "1.19.5"
    executable = "opencode-*/bin/opencode"  # the one in .bin needs an install script
    summary_request = "Output exactly the Markdown structure"

    def configure(self, home, repo, url):
        provider = {
            "npm": "@ai-sdk/openai-compatible",
            "options": {"baseURL": f"{url}/v1", "apiKey": KEY},
            "models": {"model": {"limit": {"context": 200_000, "output": 8_000}}},
        }
        config = {"provider": {"scripted": provider}, "model": "scripted/model", "snapshot": False}
        _update_json(home / ".config/opencode/opencode.json", config)
        # A run may exit with a lock held, for which the next one would wait a minute.
        shutil.rmtree(home / ".local/state/opencode/locks", ignore_errors=True)
        off = ("AUTOUPDATE", "MODELS_FETCH", "DEFAULT_PLUGINS", "LSP_DOWNLOAD")
        # It would otherwise fetch its library for plugins from npm.
        return {f"OPENCODE_DISABLE_{what}": "1" for what in off} | {"npm_config_offline": "true"}

    def command(self, prompt, resume):
        return [self.path, "run", "--title", "Test", *["--continue"] * resume, prompt]

    def read(self, path):
        return _call("read", filePath=str(path))

    def create(self, path, text):
        return _call("write", filePath=str(path), content=text)

    def shell(self, command):
        return _call("bash", command=command, description="Run it")

    def subagent(self, task):
        return _call("task", description="Help", prompt=task, subagent_type="general")

    def mcp(self, tool, **arguments):
        return _call(f"memsync_{tool}", **arguments)


def _update_json(path, settings):
    """Keeps what `memsync install --user` wrote there."""
    before = json.loads(path.read_text()) if path.exists() else {}
    write(path.parent, {path.name: json.dumps(before | settings)})


PROGRAMS = [Claude(), Codex(), Gemini(), Copilot(), Opencode()]
