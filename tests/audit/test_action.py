"""The steps of action.yml, run as GitHub's runner runs them."""

import os
import re
import subprocess
import sys
from pathlib import Path

import pytest
import yaml

ACTION = yaml.safe_load((Path(__file__).parents[2] / "action.yml").read_text())
STEPS = {step["id"]: step for step in ACTION["runs"]["steps"]}


@pytest.fixture
def gate(past, tmp_path):
    """Runs the audit step in a clone, and gives its exit status and the job summary."""

    def run(base="main", **inputs):
        clone, summary = tmp_path / "checkout", tmp_path / "summary"
        if not clone.exists():
            past.git("clone", "--quiet", ".", str(clone))
        summary.write_text("")
        values = {
            f"inputs.{name}": inputs.get(name.replace("-", "_"), declared.get("default", ""))
            for name, declared in ACTION["inputs"].items()
        }
        values["steps.install.outputs.passdown"] = str(Path(sys.executable).with_name("passdown"))

        def filled(text):
            return re.sub(r"\$\{\{ (\S+) }}", lambda match: values[match[1]], text)

        step = STEPS["audit"]
        env = {name: filled(text) for name, text in step["env"].items()}
        env |= {"GITHUB_BASE_REF": base, "GITHUB_STEP_SUMMARY": str(summary)}
        ended = subprocess.run(
            ["bash", "--noprofile", "--norc", "-eo", "pipefail", "-c", step["run"]],
            cwd=clone / filled(step["working-directory"]),
            env=os.environ | env,
        )
        return ended.returncode, summary.read_text()

    return run


def test_the_gate_fails_on_the_pull_requests_own_findings(past, gate):
    del past.features[0]
    past.commit()
    past.git("switch", "--quiet", "--create", "side")
    del past.features[0]
    past.commit()
    status, summary = gate()
    assert (status, "F02" in summary, "F01" in summary) == (1, True, False)
    status, summary = gate(base="", fail_on="never")
    assert (status, "F02" in summary, "F01" in summary) == (0, True, True)
    assert gate(since="HEAD")[0] == 0


def test_a_branchs_name_and_the_inputs_stay_text(past, gate, tmp_path):
    name = "a$(touch${IFS}ran)'\""
    past.git("branch", name)
    assert gate(base=name)[0] == 0
    assert gate(features="no such; touch ran")[0] == 2
    assert not (tmp_path / "checkout" / "ran").exists()
    assert not any("${{" in step.get("run", "") for step in STEPS.values())


def test_with_a_check_the_gate_fails_on_a_tick_whose_tests_fail(past, gate):
    past.commit({"test.sh": "true\n"})
    past.git("switch", "--quiet", "--create", "side")
    past.mark(1)
    past.commit({"test.sh": "test -f loans.txt\n"})
    status, summary = gate(check="sh 'test.sh'")
    assert (status, "1 failing" in summary) == (1, True)
