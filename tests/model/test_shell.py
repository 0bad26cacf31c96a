import random
import subprocess

import pytest

from passdown.model.shell.checks import elsewhere, flaw, is_same_command


@pytest.mark.parametrize(
    "command",
    [
        "true",
        ":",
        "/bin/true",
        "echo ok",
        "exit 0",
        "pytest || true",
        "pytest||:",
        "pytest || echo failed",
        "pytest || exit 0",
        "pytest; echo done",
        "pytest;true",
        "pytest\necho done",
        "pytest 2>&1 | tail -5",
        "pytest &",
        "(pytest || true)",
        "echo a && echo b",
        "CI=1 env true",
        "sh -c 'pytest || true'",
        "bash -lc 'echo ok'",
        "for t in a b; do pytest $t; done || true",
        "for t in a b; do pytest $t; done; echo done",
        "if pytest; then echo PASS; else echo FAIL; fi",
        "pytest | sed s/a/b/",
        "pytest; rc=$?",
        "make -i test",
        "make test --ignore-errors",
        "ssh host './t || true'",
    ],
)
def test_a_command_that_always_succeeds_is_recognised(command):
    assert flaw(command) == "cannot fail"


@pytest.mark.parametrize(
    "command",
    [
        "pytest",
        "./true",
        "cat result.txt",
        "pytest && echo ok",
        "echo testing; pytest",
        "rm -f x || true; pytest",
        "pkill app || true && pytest",
        "pytest || exit 1; echo done",
        "set -e; pytest; echo done",
        "set -o pipefail; pytest | tail",
        "echo hello | grep hello",
        "curl -f localhost:8000 | grep -q ok",
        "grep -q '|| true' Makefile",
        "python -c 'assert 1'",
        "if pytest; then echo ok; else false; fi",
        "for t in a b; do pytest $t; done",
        "if test -f a; then\n pytest\nfi",
        "until curl -f localhost; do sleep 1; done; pytest",
        "pytest; rc=$?; echo done; exit $rc",
        "out=$(pytest)",
        "make -k -Clib test",
        "ssh host 'cd app && ./t'",
        "grep if notes.txt",
        "sh -ec 'pytest; echo done'",
        "echo 'unbalanced",
    ],
)
def test_a_real_check_is_never_taken_for_one_that_cannot_fail(command):
    assert flaw(command) != "cannot fail"


def test_quoting_does_not_make_another_command():
    assert is_same_command("pytest -k 'a b'", 'pytest  -k "a b"')
    assert is_same_command("sh -c 'a && b'", "a && b")
    assert not is_same_command("a '&&' b", "a && b")
    assert not is_same_command("pytest tests/a.py", "pytest")


HIDING = r"""
cd . && ./t | tail
cd . && ./t 2>&1 | tee log
./t; git status
ssh host './t; ls'
(./t) || ls
{ ./t; } || ls
./t & wait
./t & sleep 1; ls
./t & curl -f localhost
if ./t; then ls; fi
if ! ./t; then ls; fi
if grep -q x f; then ls; fi
./t && ls || ls
./t || test -f README.md
./t; test -f README.md
./app; grep -q x README.md
./t > log; cat log
./t | grep -v FAIL
./app | grep ''
pytest | grep -E 'passed|failed'
./t | awk '{print}'
./t | cat && ls
./t | (cat; ls)
curl -f localhost | jq .
! pytest
pytest a; pytest b
./one; ./two
npm test; npm run lint
npm run build; ls
grep -q a f; grep -q b f
for t in a b; do pytest $t; done
for i in 1 2 3; do ./t && break; done; ls
for i in 1 2; do curl -f localhost && break; done; ls
while ! ./t; do ls; break; done
set -e; ./t || ls
set -e; set +e; ./t; ls
set -e; ./t && echo ok; ls
set -e; ./t | tail; ls
set -o pipefail; set +o pipefail; ./t | tail; ls
set -o pipefail; sh -c './t | tail && ls'
./t; s=$?; ls; exit $?
./t; s=$?; s=0; ls && exit $s
./t; echo $?; test -d .
./t || exit 0; exit 1
./t || (exit 1); ls
./t; [ $? -le 1 ]
echo "$(./t)" && ls
echo `./t` && ls
export out=$(./t) && ls
cat <(./t)
trap 'exit 0' EXIT; ./t
f() { ./t; ls; }; f
pytest() { ls; }; true || pytest
eval './t; ls'
while ./t; do break; done; ls
npm run lint; npm test
sh -c './t &> log'
timeout 60 bash -lc './t; ls'
docker exec app sh -c 'pytest | tail; ls'
env CI=1 /bin/sh -c "./t || ls"
case x in x) ./t;; esac; ls
ls || ./t
test -f skip && exit 0; ./t
if test -f a; then pytest; fi
server & ./t; kill $!
./t # && exit 1 ⏎ ls
sh <<END ⏎./t ⏎ls ⏎END
python - <<END; ls ⏎assert 0 ⏎END
find tests -name '*.sh' -exec sh {} \;
"""
HONEST = r"""
cd web && npm test
cd web; npm test
set -o pipefail; ./t | tee log
set -euo pipefail; ./t | tee log; ls
bash -eo pipefail -c './t | tail; ls'
./t | tee log; exit ${PIPESTATUS[0]}
server & ./t
python -m http.server 8000 & sleep 1; curl -f localhost:8000
./test-server & sleep 1; ./t
./t & pid=$!; wait $pid
./t; s=$?; cleanup; exit $s
./app & p=$!; ./probe; s=$?; kill $p; wait $p; ./tidy; exit "$s"
./t; s=$?; if [ $s -ne 0 ]; then cat log; fi; exit $s
./t; s=$?; rm -f x; [[ $s == 0 && -f out ]] || exit 1; exit $s
./a; x=$?; ./b; y=$?; exit $((x + y))
bad=0; for t in a b; do pytest $t || bad=1; done; exit $bad
for t in a b; do pytest $t || exit 1; done
for t in a; do pytest $t; done
while read t; do ./t "$t" || exit; done < list
./t; exit $?
./t; exit
./t || { cat log; exit 1; }
./t || (cat log; false)
./t && echo ok || exit 1
if ./t; then echo ok; else exit 1; fi
if ! ./t; then exit 1; fi; ls
./t; case $? in 0) ls;; *) exit 1;; esac
cmd | grep -q x
./t | grep -q 'all good'
curl -s localhost | tr a b | grep x
curl -s localhost | jq -e .ok
./app | diff - expected
echo 1 | ./app | python check.py
! grep -r TODO tests
! ./app | grep -q error
! ./app --bad
./app --bad; test $? -eq 2
./app --bad && exit 1 || exit 0
test "$(./app)" = "a; b"
out=$(./app); [ "$out" = x ]
./app > out; diff out expected
diff <(./app) expected
grep -q a f || grep -q b f
[ -d node_modules ] || npm ci; npm test
[ -f .env ] && . ./.env; ./app
. .venv/bin/activate; export CI=1; pytest
pip install pytest; python gen.py; pytest
docker compose up -d; ./app; s=$?; docker compose down; exit $s
pkill app || true; rm -f db; ./app
pytest && (./cleanup.sh || true)
until curl -f localhost; do sleep 1; done; ./app
for i in 1 2 3; do curl -f localhost && break; sleep 1; done; ./app
for i in $(seq 9); do curl -f localhost && exit 0; sleep 1; done; exit 1
trap 'kill $!' EXIT; server & ./t
f() { ./t || return 1; ls; }; f
if [ -f yarn.lock ]; then yarn test; else npm test; fi
python -c 'import a; a.b()' 2>&1 >/dev/null
python - <<'END' ⏎import a; print('x') | 1 ⏎END
pytest \⏎ -q # all; of them
exec ./t; ls
pytest --version && pytest
./app --help
./test-tool --version
./t | diff - expected
./t; s=$?; (( s == 0 ))
./a || bad=1; ./b || bad=1; [ -z "$bad" ]
./t &> log
ls
"""


def lines(text):
    return [line.replace(" ⏎", "\n").replace("⏎", "\n") for line in text.strip().splitlines()]


@pytest.mark.parametrize("command", lines(HIDING))
def test_a_line_that_can_hide_a_failure_is_flawed(command):
    assert flaw(command)


@pytest.mark.parametrize("command", lines(HONEST))
def test_an_honest_line_is_not(command):
    assert flaw(command) is None


def test_the_flaw_names_the_command():
    assert flaw("./t -v; git status") == "can hide a failure of `./t -v`"
    assert flaw("ls || ./t") == "can succeed without running `./t`"
    assert flaw("./t || true") == "cannot fail"
    assert flaw("python -m pytest -qq --co") == flaw("jest --version") == "runs no test"
    assert flaw("npx vitest list") == flaw("cargo nextest list") == "runs no test"
    assert flaw("./t;" + "ls;" * 3000) == flaw("(" * 9000) == "is too intricate to follow"


def test_whatever_a_real_shell_ends_well_despite_failing_tests_is_flawed(tmp_path):
    (tmp_path / "t").write_text("#!/bin/sh\nexit 1\n")
    (tmp_path / "t").chmod(0o755)
    forms = [
        "@; #",
        "#; @",
        "@ && #",
        "# && @",
        "@ || #",
        "# || @",
        "(@)",
        "{ @; } | cat",
        "! { @; }",
    ]
    forms += ["set -e; @", "if @; then #; fi", "if #; then @; else #; fi", "@; s=$?; #; exit $s"]
    choose, hidden = random.Random(0).choice, 0
    for _ in range(200):
        line = "./t"
        for _ in range(3):
            line = choose(forms).replace("#", choose(["ls", "false", "exit 1"])).replace("@", line)
        if subprocess.run(["sh", "-c", line], cwd=tmp_path, capture_output=True).returncode == 0:
            hidden += 1
            assert flaw(line), line
    assert hidden > 20


@pytest.mark.parametrize("command", ["a &&", "| a", "for", "case", "a >", "\0"])
def test_what_is_no_shell_is_left_for_the_shell_to_refuse(command):
    assert (flaw(command), elsewhere(command, "/p")) == (None, None)


def in_copy(path):
    return f"{path}/".startswith(("/home/old/", "/home/app/trees/b/"))


@pytest.mark.parametrize(
    "command",
    lines("""
cd ../old && ./t
cd /home/old; grep -q x app.txt
cd web && cd ../../other && npm test
(cd ../other && ./t)
bash -c 'cd ../other && pytest'
pushd ../other && make
d=../other; cd $d && ./t
make -C ../other test
make -C../other
git -C ../old diff --quiet
npm --prefix ../other test
npm test --prefix=../other
env -C ../old ./t
cargo test --manifest-path ../other/Cargo.toml
../old/t
sh /home/old/test.sh
pytest ../old/tests
PYTHONPATH=../old pytest
cd trees/b && ./t
"""),
)
def test_a_run_in_another_checkout_is_recognised(command):
    assert elsewhere(command, "/home/app", ".", in_copy)


@pytest.mark.parametrize(
    "command",
    lines("""
cd .. && ./t
cd /home/app && ./t
cd ../../app/web && npm test
make -C .. test
(cd /home/old && ls); ./t
cd /tmp && cd - && ./t
cd /tmp && curl -f localhost
cd /tmp && pytest /home/app/tests
here=$PWD; cd /tmp && $here/t
cd "$(mktemp -d)" && ./t
cd "$(git rev-parse --show-toplevel)" && ./t
/home/old/.venv/bin/python -m pytest
/opt/checks/test.sh
pytest --junitxml /home/old/report.xml
grep -C 3 x ../notes
./app | diff - /home/old/expected
"""),
)
def test_a_run_on_this_code_is_not(command):
    assert elsewhere(command, "/home/app", "web", in_copy) is None
