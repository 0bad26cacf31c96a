"""The real Codex, Gemini CLI, Copilot CLI and OpenCode, set up to talk only to a mock model."""

import json
import os
import platform
import re
import shlex
import signal
import subprocess
import sys
from contextlib import contextmanager, suppress
from pathlib import Path

from tests.agents.mock_model import Call, MockModel

CACHE = Path(__file__).parents[2] / ".venv" / "agents"
MODULES = CACHE / "node_modules"
TARGET = f"{sys.platform}-{'x64' if platform.machine() == 'x86_64' else 'arm64'}"
VERSIONS = {
    "@openai/codex": "0.177.3",
    "@google/gemini-cli": "0.72.0",
    f"@github/copilot-{TARGET}": "1.0.102",
    f"opencode-{TARGET}": "1.19.5",
    f"@opencode/cli-{TARGET}": "2.2.5",
}


def fetch():
    def version(name):
        manifest = MODULES / name / "package.json"
        return manifest.exists() and json.loads(manifest.read_text())["version"]

    if any(version(name) != pinned for name, pinned in VERSIONS.items()):
        CACHE.mkdir(parents=True, exist_ok=True)
        options = ["--prefix", CACHE, "--ignore-scripts", "--no-audit", "--no-fund"]
        packages = [f"{name}@{pinned}" for name, pinned in VERSIONS.items()]
        subprocess.run(["npm", "install", *options, *packages], check=True)


class Tool:
    def __init__(self, project, scratch):
        self.project, self.home = project, scratch / f"home-of-{type(self).__name__}"
        (self.home / "tmp").mkdir(parents=True, exist_ok=True)
        self.log = self.home / "output.txt"
        self.configure(".gitconfig", "[user]\nname = Tester\nemail = tester@example.com\n")
        self.has_plugin = False
        self.programs = f"{Path(sys.executable).parent}:{MODULES}/.bin:{os.environ['PATH']}"

    @contextmanager
    def running(self, model, prompt="go", launch=None):
        """The tool's process, in an empty environment. On leaving, it is killed without warning.

        `launch` makes another command of the tool's own, which then runs in the same environment.
        """
        command, environment = self._launch(model)
        command = launch(command) if launch else [*command[:-1], prompt]
        with self.log.open("w") as log:
            process = subprocess.Popen(
                command,
                cwd=self.project,
                env=environment,
                stdin=subprocess.DEVNULL,
                stdout=log,
                stderr=log,
                start_new_session=True,
            )
        try:
            yield process
        finally:
            with suppress(ProcessLookupError):
                os.killpg(process.pid, signal.SIGKILL)
            process.wait()

    def install_plugin(self, repository):
        self.has_plugin = True
        for step in self.plugin_steps:
            with MockModel([]) as model:
                command, environment = self._launch(model)
                command = [command[0], *step.format(repository).split()]
                subprocess.run(command, cwd=self.home, env=environment, check=True, timeout=120)

    def as_agent(self, model):
        """The shell line for `passdown run`."""
        command, environment = self._launch(model)
        settings = [f"{name}={shlex.quote(value)}" for name, value in environment.items()]
        return " ".join([*settings, shlex.join(map(str, command[:-1])), "{prompt}"])

    def _launch(self, model):
        command, variables = self.prepare(model.url)
        environment = {
            "PATH": self.programs,
            "HOME": str(self.home),
            "TMPDIR": str(self.home / "tmp"),
            "LANG": "C.UTF-8",
            # Whatever a tool would fetch from elsewhere ends at the mock, which refuses it.
            **dict.fromkeys(("HTTP_PROXY", "HTTPS_PROXY"), model.url),
            "NO_PROXY": "127.0.0.1,localhost",
            **variables,
        }
        return command, environment

    def configure(self, path, text):
        (self.home / path).parent.mkdir(parents=True, exist_ok=True)
        (self.home / path).write_text(text)


class Codex(Tool):
    name = "codex"
    plugin_steps = ("plugin marketplace add {}", "plugin add passdown@passdown")

    def prepare(self, url):
        config = self.home / ".codex/config.toml"
        old = config.read_text() if config.exists() else ""
        plugins = "\n".join(re.findall(r"(?m)^ *\[(?:marketplaces|plugins)\..*(?:\n *\w.*)*", old))
        self.configure(
            ".codex/config.toml",
            f"""
            model = "gpt-5.5"
            model_provider = "mock"
            check_for_update_on_startup = false
            web_search = "disabled"
            analytics.enabled = false
            feedback.enabled = false
            features = {{ plugins = {json.dumps(self.has_plugin)}, apps = false }}
            otel = {{ exporter = "none", metrics_exporter = "none" }}
            projects."{self.project}".trust_level = "trusted"

            [model_providers.mock]
            name = "mock"
            base_url = "{url}/v1"
            wire_api = "responses"
            env_key = "MOCK_KEY"
            request_max_retries = 0
            stream_max_retries = 0

            {plugins}
            """,
        )
        options = ["--json", "-s", "workspace-write", "--dangerously-bypass-hook-trust"]
        return [MODULES / ".bin/codex", "exec", *options, "go"], {"MOCK_KEY": "none"}

    def shell(self, command):
        return Call("exec_command", {"cmd": command, "login": False, "yield_time_ms": 30000})

    def write(self, path, line):
        return Call("apply_patch", f"*** Begin Patch\n*** Add File: {path}\n+{line}\n*** End Patch")

    def edit(self, path, old, new):
        lines = f"-{old}\n+{new}"
        patch = f"*** Begin Patch\n*** Update File: {path}\n@@\n{lines}\n*** End Patch"
        return Call("apply_patch", patch)

    def mcp(self, name, arguments):
        return Call(name, arguments, {"namespace": "mcp__passdown"})


class Gemini(Tool):
    name = "gemini"
    plugin_steps = ("extensions install {} --consent",)

    def prepare(self, url):
        general = {"enableAutoUpdate": False, "enableAutoUpdateNotification": False}
        settings = {
            "security": {"auth": {"selectedType": "gemini-api-key"}},
            "general": {"maxAttempts": 1, **general},
            "privacy": {"usageStatisticsEnabled": False},
            "telemetry": {"enabled": False},
        }
        self.configure(".gemini/settings.json", json.dumps(settings))
        options = ["-m", "gemini-2.5-flash", "--approval-mode", "yolo"]
        return [MODULES / ".bin/gemini", *options, "-p", "go"], {
            "GEMINI_API_KEY": "none",
            "GOOGLE_GEMINI_BASE_URL": url,
            "GEMINI_CLI_TRUST_WORKSPACE": "true",
        }

    def shell(self, command):
        return Call("run_shell_command", {"command": command})

    def write(self, path, line):
        return Call("write_file", {"file_path": path, "content": f"{line}\n"})

    def edit(self, path, old, new):
        change = {"old_string": old, "new_string": new, "instruction": "Change the line."}
        return Call("replace", {"file_path": path, **change})

    def mcp(self, name, arguments):
        return Call(f"mcp_passdown_{name}", arguments)


class Copilot(Tool):
    name = "copilot"
    plugin_steps = ("plugin marketplace add {}", "plugin install passdown@passdown")

    def prepare(self, url):
        return [MODULES / f"@github/copilot-{TARGET}/copilot", "--allow-all-tools", "-p", "go"], {
            "COPILOT_PROVIDER_BASE_URL": f"{url}/v1",
            "COPILOT_MODEL": "model",
            "COPILOT_OFFLINE": "true",
            "COPILOT_AUTO_UPDATE": "false",
            "GITHUB_COPILOT_PROMPT_MODE_REPO_HOOKS": "true",
        }

    def shell(self, command):
        return Call("bash", {"command": command, "description": "Runs a command"})

    def write(self, path, line):
        return Call("create", {"path": str(self.project / path), "file_text": f"{line}\n"})

    def edit(self, path, old, new):
        return Call("edit", {"path": str(self.project / path), "old_str": old, "new_str": new})


class OpenCode(Tool):
    name = "opencode"
    command = (MODULES / f"opencode-{TARGET}/bin/opencode", "run")

    def prepare(self, url):
        provider = {
            "npm": "@ai-sdk/openai-compatible",
            "options": {"baseURL": f"{url}/v1", "apiKey": "none"},
            "models": {"model": {"limit": {"context": 100_000, "output": 4000}}},
        }
        settings = {
            "provider": {"mock": provider},
            "model": "mock/model",
            "small_model": "mock/model",
            "enabled_providers": ["mock"],
            "autoupdate": False,
            "share": "disabled",
        }
        self.configure(".config/opencode/opencode.json", json.dumps(settings))
        off = ("AUTOUPDATE", "MODELS_FETCH", "DEFAULT_PLUGINS", "LSP_DOWNLOAD", "FREE_MODELS")
        variables = {f"OPENCODE_DISABLE_{name}": "1" for name in off}
        variables |= {"npm_config_offline": "true", "npm_config_registry": url}
        return [*self.command, "--format", "json", "go"], variables

    def shell(self, command):
        return Call("bash", {"command": command, "description": "Runs a command"})

    def write(self, path, line):
        return Call("write", {"filePath": str(self.project / path), "content": f"{line}\n"})

    def edit(self, path, old, new):
        change = {"oldString": old, "newString": new}
        return Call("edit", {"filePath": str(self.project / path), **change})

    def mcp(self, name, arguments):
        return Call(f"passdown_{name}", arguments)


class OpenCode2(OpenCode):
    command = (MODULES / f"@opencode/cli-{TARGET}/bin/opencode", "run", "--standalone")

    def shell(self, command):
        return Call("shell", {"command": command, "description": "Runs a command"})

    def write(self, path, line):
        return Call("write", {"path": path, "content": f"{line}\n"})

    def edit(self, path, old, new):
        return Call("edit", {"path": path, "oldString": old, "newString": new})
