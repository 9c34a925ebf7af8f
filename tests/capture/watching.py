"""What the tests of sampled graphs and of `--mode=watch` have in common."""

import json

from support.project import warpline

from capture.recording import record


def analyze(path, *options):
    return json.loads(warpline("analyze", "-f", "json", *options, path).stdout)


def stats(report, name):
    return json.loads(warpline("stats", "-r", name, "-f", "json", report.path).stdout)


def names(folder):
    return sorted(path.name.removesuffix(".warpline") for path in folder.iterdir())


def watch(folder, *words, **options):
    return record(folder, "--mode=watch", *words, **options)


def only_finding(path):
    (finding,) = analyze(path)["findings"]
    return finding


def run_steps(process, deed=""):
    print(deed, file=process.stdin, flush=True)
    assert process.stdout.readline() == "done\n"
