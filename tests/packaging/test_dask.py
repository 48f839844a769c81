"""examples/audit.py, with the installed wheel, on a cluster on loopback."""

import json
import os
import signal
import subprocess
import sys
import time

import pytest
from distributed import Client, LocalCluster
from support.command import ROOT
from support.models import write_llama
from support.writers import write


@pytest.fixture
def client(from_wheel, monkeypatch):
    monkeypatch.syspath_prepend(next(from_wheel.glob("lib/*/site-packages")))
    monkeypatch.setenv("PYTHONPATH", sys.path[0])
    options = {"host": "127.0.0.1", "dashboard_address": None, "worker_dashboard_address": "127.0.0.1:0"}
    with LocalCluster(n_workers=2, threads_per_worker=1, **options) as cluster, Client(cluster) as client:
        yield client


def start_audit(client, sources, *options):
    write("models.txt", "".join(f"{os.path.abspath(source)}\n" for source in sources))
    command = [
        sys.executable,
        ROOT / "examples/audit.py",
        "models.txt",
        "--scheduler",
        client.scheduler.address,
    ]
    return subprocess.Popen([*command, *options], stdout=subprocess.PIPE, text=True)


def lines_by_name(audit):
    lines = [json.loads(line) for line in audit.communicate(timeout=120)[0].splitlines()]
    assert len({line["source"] for line in lines}) == len(lines)
    return {os.path.basename(line["source"]): line for line in lines}


def test_the_audit_carries_on_past_bad_models(client):
    audit = start_audit(client, [write("page.gguf", "<html>"), "absent", write_llama()])
    lines = lines_by_name(audit)
    assert {name: line["passed"] for name, line in lines.items()} == {
        "page.gguf": False,
        "absent": False,
        "llama": True,
    }
    assert lines["page.gguf"]["findings"][0]["rule"] == "not-a-checkpoint"
    assert "No such file" in lines["absent"]["error"]["message"]
    assert audit.returncode == 1


def test_the_work_of_a_killed_worker_is_done_by_another(client):
    pids = client.run(os.getpid)
    for pid in pids.values():
        os.kill(pid, signal.SIGSTOP)  # so that the task can't finish first
    try:
        audit = start_audit(client, [write_llama()], "--deep")
        while not (busy := [worker for worker, tasks in client.processing().items() if tasks]):
            assert audit.poll() is None
            time.sleep(0.01)
        os.kill(pids.pop(busy[0]), signal.SIGKILL)
    finally:
        for pid in pids.values():
            os.kill(pid, signal.SIGCONT)
    assert lines_by_name(audit)["llama"]["passed"]
    assert audit.returncode == 0
