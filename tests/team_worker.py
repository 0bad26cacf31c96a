"""A worker of the drill. Its diary, beside its work tree, holds what passdown acknowledged."""

import os
import time

from support import Repo


def main(job, path, keys, environment, gate):
    os.environ.clear()
    os.environ.update(environment)
    tree = Repo(path)
    with open(path.with_suffix(".diary"), "w", buffering=1) as diary:
        gate.wait()
        started = tree.run("start", "--json")
        feature = started.json["feature"]
        assert "hub" not in started.err, started.err
        print(feature, file=diary)
        left = tree.run("result", "pending", feature, stdin="\n".join(keys).encode()).out.split()
        for key in left if job == "finish" else left[:-1]:
            tree.run("result", "put", feature, key, "done")
            print(key, file=diary)
    if job == "begin":
        time.sleep(600)
    assert f"left {feature} unfinished" in started.json["status"]["briefing"]
    tree.implement(feature)
    tree.run("commit", "-m", "Make it work", f"{feature}.txt")
    tree.run("end", "--state", "It works", "--next", "Merge")
