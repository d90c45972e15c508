#!/usr/bin/env python3
"""Abuses a built tracedbg under a 4 GB memory cap: stress.py TRACEDBG [CASE...]

Each case must end without a crash, say what it expects, and leave the terminal and the labels
whole. Times are printed, not judged. It needs Linux, zstd, strace and unshare.
The cases of MiniLM's cache need the encoder in target/minilm.
"""

import fcntl
import json
import os
import pty
import re
import resource
import select
import shlex
import shutil
import struct
import subprocess
import sys
import tempfile
import termios
import time
import traceback
from pathlib import Path

BINARY = str(Path(sys.argv[1]).resolve())
MINILM = f"--encoder {Path(__file__).resolve().parent.parent}/target/minilm"
LABELS = Path(".local/share/tracedbg/labels")
PATIENCE = 300
CASES = {}


def case(function):
    CASES[function.__name__] = function


def capped():
    resource.setrlimit(resource.RLIMIT_AS, (4_000_000_000,) * 2)


def start(command, **streams):
    environment = {"HOME": os.getcwd(), "PATH": os.environ["PATH"], "TERM": "xterm-256color", "LANG": "C.UTF-8"}
    return subprocess.Popen(command, env=environment, preexec_fn=capped, start_new_session=True, **streams)


def expect(arguments, status, phrase="", within=()):
    process = start([*within, BINARY, *shlex.split(arguments)], stdout=subprocess.PIPE, stderr=subprocess.STDOUT)
    said = process.communicate(timeout=PATIENCE)[0].decode()
    assert process.returncode == status and phrase in said, (arguments, process.returncode, said[-400:])
    assert not re.search("[\0-\x08\x0b-\x1f\x7f-\x9f]", said), (arguments, "printed a control character")
    return said


def on_screen(arguments, *script):
    """`script` alternates what to wait for and the keys to press. Returns all that was written."""
    master, slave = pty.openpty()
    fcntl.ioctl(slave, termios.TIOCSWINSZ, struct.pack("HHHH", 40, 200, 0, 0))
    modes, written, seen = termios.tcgetattr(slave), b"", 0
    process = start([BINARY, *shlex.split(arguments)], stdin=slave, stdout=slave, stderr=slave)
    waits, keys, deadline = list(script[::2]), list(script[1::2]), time.time() + PATIENCE
    while process.poll() is None or select.select([master], [], [], 0)[0]:
        assert time.time() < deadline, (waits, process.kill(), written[-400:])
        if select.select([master], [], [], 0.05)[0]:
            written += os.read(master, 1 << 16)
        if waits and waits[0].encode() in written[seen:]:
            waits.pop(0)
            seen = len(written)
            os.write(master, keys.pop(0).encode())
    assert process.returncode == 0 and not waits, (process.returncode, waits, written[-400:])
    assert termios.tcgetattr(slave) == modes and written.rfind(b"[?1049l") > written.rfind(b"[?1049h")
    return written


def run(steps, **rest):
    return json.dumps({"format": "tracedbg/1", "outcome": "failure", "meta": {"framework": "mine"}, **rest, "steps": steps})


def labelled(n):
    steps = [{"agent": f"a{at % 3}", "text": f"Step {at} of order {n}."} for at in range(6)]
    return run(steps, id=f"r{n}", task=f"Order {n}", labels={"decisive_step": f"s{n % 6}"}) + "\n"


def refused(text, phrase):
    Path("log").write_text(text)
    expect("analyze log", 1, phrase)


def survives(text):
    Path("log").write_text(text)
    for command in ["analyze", "analyze --json", "rollback", "report", "convert"]:
        expect(f"{command} log", 0)
    return on_screen("log", "80%", "GkgjpeezZr", "saved", "q")


def bomb_is_refused(piece, phrase, header=b""):
    """It unpacks to 8 GiB."""
    pack = lambda text: subprocess.check_output(["zstd", "-c"], input=text)
    Path("log.zst").write_bytes(pack(header) + pack(piece) * ((8 << 30) // len(piece)))
    expect("analyze log.zst", 1, phrase)


@case
def file_past_2_gib():
    with open("log", "wb") as file:
        file.truncate((2 << 30) + 1)
    expect("analyze log", 1, "2 GiB")


@case
def record_past_512_mib():
    refused('{"format": "tracedbg/1", "task": "' + "a" * (513 << 20) + '"}', "512 MiB")


@case
def record_past_10_million_values():
    refused('{"format": "tracedbg/1", "steps": [' + "0," * 10_000_001 + "0]}", "values")


@case
def run_past_a_million_steps():
    refused('{"format": "tracedbg/1"}\n' + '{"agent": "a", "text": "b"}\n' * 1_000_001, "1000000 steps")


@case
def bomb_of_one_line():
    bomb_is_refused(b"a" * (1 << 20), "512 MiB")


@case
def bomb_of_blank_lines():
    bomb_is_refused(b"\n" * (1 << 20), "512 MiB")


@case
def bomb_of_steps():
    step = json.dumps({"agent": "a", "text": "b" * (1 << 20)}).encode() + b"\n"
    bomb_is_refused(step, "2 GiB", b'{"format": "tracedbg/1"}\n')


@case
def nesting():
    for depth in [128, 200_000]:
        refused(run([]).replace("[]", "[" * depth + "]" * depth), "levels deep")
    survives(run([{"agent": "a", "text": opener * 200_000} for opener in ["[", '{"a":', "> ", "- ", "*a "]]))


@case
def step_of_100_mb():
    text = "".join(f"Row {n} totals {n * 7919} units.\n" for n in range(3_000_000))[:100_000_000]
    survives(run([{"agent": "a", "text": "Start."}, {"agent": "b", "text": text}, {"agent": "a", "text": "Done."}]))


@case
def five_thousand_agents():
    survives(run([{"agent": f"agent {n}", "text": f"I pass on {n}."} for n in range(5000)]))


@case
def fan_in_of_five_thousand():
    senders = [{"agent": f"a{n % 7}", "text": f"Part {n}.", "parents": []} for n in range(5000)]
    survives(run([*senders, {"agent": "b", "text": "The sum.", "parents": [f"s{n}" for n in range(5000)]}]))


@case
def bad_ids():
    step = {"id": "x", "agent": "a", "text": "b"}
    refused(run([step, step]), "`x`")
    survives(run([{**step, "parents": ["gone"]}]))
    expect("analyze log", 0, "unknown parent `gone`")
    refused(run([{**step, "parents": ["y"]}, {**step, "id": "y", "parents": ["x"]}]), "cycle")


@case
def scores_that_are_no_numbers():
    for value in [float("nan"), float("inf"), 1e308]:
        scores = {"blame": value, "entropy": value, "logprobs": [-value] * 2, "start": -value, "end": value}
        survives(run([{"agent": "a", "text": "b", **scores}] * 3))
        line = json.loads(expect("analyze --json log", 0).splitlines()[-1])
        assert all(0 <= step["risk"] <= 1 and 0 <= step["blame"] <= 1 for step in line["steps"])


@case
def escape_sequences():
    evil = "\x1b]0;owned\x07\x1b[31;666m\x9b667m\x1bP+q\x1b\\\r\0"
    fields = dict.fromkeys(["agent", "text", "tool", "error", "call_id", "native_id"], evil)
    calls = [{"id": evil, "name": evil, "arguments": {evil: evil}}]
    steps = [{**fields, "id": evil + kind, "kind": kind, "calls": calls} for kind in ["tool_call", "tool_result", "message"]]
    written = survives(run(steps, id=evil, task=evil, meta={"framework": evil}, labels={"by": evil, "note": evil}))
    assert not any(sign in written for sign in [b"\x1b]0;", b"\x1b[31;666", b"\xc2\x9b", b"\x1bP"])
    for command in ["analyze --summary", "label --note x", "diff log"]:
        expect(f"{command} log", 0)


def writes_fail_and_lose_nothing(spoil, phrase):
    """Each command runs with a home on a small disk, which holds one label and is then spoilt."""
    Path("log").write_text(labelled(1))
    Path("logs").write_text("".join(map(labelled, range(10))))
    expect("label log --step s2", 0)
    Path("disk").mkdir()
    script = f"""mount -t tmpfs -o size=256k small disk && cp -r .local disk && {{ {spoil}; export HOME=$PWD/disk
        "$@"; status=$?; diff -r .local/share/tracedbg/labels disk/{LABELS} && exit $status; exit 9; }}"""
    within = ["unshare", "-rm", "sh", "-c", script, "sh"]
    expect("label log --step s3", 1, phrase, within)
    expect("adapt logs --out disk/model", 1, phrase, within)
    expect("rollback log --copy", 1, phrase, within)
    expect("analyze log", 0, "", within)
    expect(f"analyze log {MINILM}", 0, "is not in use", within)


@case
def full_disk():
    writes_fail_and_lose_nothing("cat /dev/zero > disk/filler 2> /dev/null", "No space left")
    expect("convert log", 1, "No space left", ["sh", "-c", '"$@" > /dev/full', "sh"])


@case
def read_only_home():
    writes_fail_and_lose_nothing("mount -o remount,ro disk", "Read-only file system")


def damage_in_turn(file):
    whole = file.read_bytes()
    for damaged in [whole[: len(whole) // 2], b"\xff" * 64 + whole[64:]]:
        file.write_bytes(damaged)
        yield damaged
    file.write_bytes(whole)


@case
def damaged_files():
    Path("logs").write_text("".join(map(labelled, range(10))))
    expect("adapt logs --out model", 0)
    for file in Path("model").iterdir():
        for _ in damage_in_turn(file):
            expect("analyze logs --model model", 1, "damaged")
    expect("label logs --run r1 --step s2", 0)
    [file] = LABELS.glob("*.json")
    for damaged in damage_in_turn(file):
        expect("analyze logs", 0, file.name)
        expect("label logs --run r1 --step s3", 1, file.name)
        assert file.read_bytes() == damaged
    expect(f"analyze logs {MINILM}", 0)
    for _ in damage_in_turn(Path(".cache/tracedbg/embeddings-1.sqlite")):
        expect(f"analyze logs {MINILM}", 0, "was damaged")


def killed_at_each_write(arguments):
    """Yields after a kill -9 at each call, in turn, that changes a file, until the command gets through."""
    for call in ["write", "pwrite64", "fsync", "rename,renameat,renameat2", "unlink,rmdir"]:
        for count in range(1, 40):
            killer = ["strace", "-fo", "/dev/null", "-e", f"inject={call}:signal=KILL:when={count}"]
            quiet = dict.fromkeys(["stdout", "stderr"], subprocess.DEVNULL)
            words = shlex.split(arguments())
            status = start([*killer, BINARY, *words], **quiet).wait(PATIENCE)
            # With no terminal to copy through, a rollback is saved and the status is 1.
            assert status in (0, -9) or status == 1 and "--copy" in words, status
            yield status
            if status != -9:
                break


@case
def kill_9():
    Path("logs").write_text("".join(map(labelled, range(10))))
    Path("log").write_text(labelled(1))
    expect("label log --step s4 --note kept", 0)
    expect("adapt logs --out model", 0)
    prompt = start([BINARY, "rollback", "log"], stdout=subprocess.PIPE, stderr=subprocess.DEVNULL).communicate()[0].decode()
    numbers = iter(range(100, 10_000))

    def new_text():
        Path("new").write_text(labelled(next(numbers)))
        return f"analyze new {MINILM}"

    saved = lambda: {file.read_text() for file in Path(".local/share/tracedbg/rollbacks").glob("[!.]*")}
    for arguments, holds in [
        (lambda: "label log --step s0 --right", lambda: '"note":"kept"' in expect("convert log", 0)),
        (lambda: "adapt logs --out model", lambda: expect("analyze log --model model", 0, "calibrated")),
        (lambda: "rollback log --copy", lambda: saved() <= {prompt}),
        (new_text, lambda: "cache" not in expect(f"analyze new {MINILM}", 0)),
    ]:
        statuses = [(status, holds()) for status in killed_at_each_write(arguments)]
        assert all(held for _, held in statuses) and (-9 in dict(statuses)), (arguments(), statuses)


failures = 0
for name in sys.argv[2:] or CASES:
    folder, began = tempfile.mkdtemp(), time.time()
    os.chdir(folder)
    try:
        CASES[name]()
        verdict = "ok"
    except Exception:
        failures, verdict = failures + 1, "FAILED\n" + traceback.format_exc(limit=3)
    print(f"{name:32} {time.time() - began:6.1f} s  {verdict}", flush=True)
    shutil.rmtree(folder)
sys.exit(failures > 0)
