"""The server: its answers, what it refuses, and how it shares itself out."""

import contextlib
import json
import os
import re
import socket
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest
from support.command import ROOT, result, run, text
from support.hub import StandInHub
from support.models import llama_config, write_llama, write_llama_gguf
from support.server import Server, eventually
from support.writers import write, write_safetensors

NORM = "model.norm.weight"


@pytest.fixture
def server():
    write_llama("llama")
    write_llama_gguf("named.gguf")
    write_llama("private")
    write_safetensors("huge.safetensors", {"w": ("BF16", (1 << 20, 1 << 18))})  # minutes of work, in a hole
    with Server("llama", "named.gguf", "huge.safetensors", "--threads", 1) as running:
        yield running


@pytest.fixture
def hub():
    with StandInHub() as running:
        yield running


# ---- Answers ----


def test_answers_are_what_the_commands_print(server):
    for command, query, words in [
        ("info", {}, []),
        ("tensors", {"match": "*.mlp.*", "sort": "size"}, ["--match", "*.mlp.*", "--sort", "size"]),
        ("meta", {"key": "hidden_size"}, ["hidden_size"]),
        ("check", {"set": "hidden_size=7", "deep": "true"}, ["--set", "hidden_size=7", "--deep"]),
        ("stats", {"histogram": "true"}, ["--histogram"]),
        ("dump", {"tensor": NORM, "pool": "2x4"}, [NORM, "--pool", "2x4"]),
        ("diff", {"other": "named.gguf"}, ["named.gguf"]),
        ("fit", {"memory": "1GiB"}, ["--memory", "1GiB"]),
        ("scan", {"list": "true"}, ["--list"]),
    ]:
        answer = server.request(server.api_path(command, source="llama", **query))
        assert answer.text == text(command, "llama", *words, "--json", status=(0, 1))


def test_a_failure_carries_the_commands_message_and_check_still_has_findings():
    write("empty.gguf", "")
    with Server("empty.gguf", "absent.gguf") as server:
        assert (
            server.ask("info", 422, source="empty.gguf")["error"]
            == result("info", "empty.gguf", status=2)["error"]
        )
        assert server.ask("check", source="empty.gguf")["verdict"] == "broken"
        assert "absent.gguf" in server.ask("info", 404, source="absent.gguf")["error"]["message"]


def test_a_changed_file_gives_a_new_answer(server):
    assert server.ask("meta", source="llama", visit=1)["metadata"]["vocab_size"] != 7
    write("llama/config.json", llama_config(vocab_size=7))
    assert server.ask("meta", source="llama", visit=1)["metadata"]["vocab_size"] == 7


def test_a_visit_reads_a_remote_model_once_and_the_next_sees_a_new_commit(hub):
    hub.add("org/model", write_llama_gguf())
    with Server(env=hub.env) as server, ThreadPoolExecutor(4) as pool:
        server.ask("info", source="org/model")
        for_one = len(hub.requests)
        list(pool.map(lambda _: server.ask("info", source="org/model", visit="a"), range(8)))
        assert len(hub.requests) == 2 * for_one

        hub.add("org/model", write_llama())
        assert server.ask("info", source="org/model", visit="a")["format"] == "gguf"
        formats = pool.map(
            lambda visit: server.ask("info", source="org/model", visit=visit)["format"], range(9)
        )
        assert set(formats) == {"safetensors"}


def test_every_file_of_the_page_is_served_under_a_strict_policy(server):
    for path in (
        path for path in (ROOT / "web").iterdir() if path.suffix in (".js", ".css", ".html", ".svg")
    ):
        response = server.request(server.root + path.name)
        assert response.text == path.read_text()
        assert response.headers["Content-Security-Policy"].startswith(
            "default-src 'none'; script-src 'self';"
        )
        assert "unsafe" not in response.headers["Content-Security-Policy"]
        assert response.headers["Referrer-Policy"] == "no-referrer"


# ---- Who may ask ----


def test_it_listens_on_loopback_with_a_new_secret_each_run(server):
    assert re.fullmatch(r"http://127\.0\.0\.1:\d+/[0-9a-f]{32}/", server.address)
    with Server() as second:
        assert second.root != server.root
    if Path("/proc/net/tcp").exists():
        listening = re.findall(rf"(\w+):{server.port:04X} 0+:0000 0A", Path("/proc/net/tcp").read_text())
        assert listening == ["0100007F"]


def test_nothing_is_given_without_the_secret(server):
    near_miss = server.root[:-2] + ("1/" if server.root[-2] == "0" else "0/")
    for root in "/", "//", near_miss, server.root[:-2] + "/", server.root[:-1] + "0/":
        for path in "", "main.js", "api/session", "api/info?source=llama":
            assert server.request(root + path).status == 403


def test_another_sites_host_or_origin_is_refused(server):
    def status(**headers):
        return server.request(server.api_path("session"), headers=headers).status

    own = f"localhost:{server.port}"
    assert status(Host=own, Origin=f"http://{own}") == status(Host="127.0.0.1:9") == 200
    for host in "rebound.example", "localhost.example", "127.0.0.1.example:80", "localhost:80@example", "":
        assert status(Host=host) == 403
    for origin in "http://site.example", "null", "http://127.0.0.1:1", "":
        assert status(Origin=origin) == 403


def test_the_browser_gets_a_ticket_that_works_once():
    write("browser", '#!/bin/sh\necho "$1" >partial && mv partial opened\n').chmod(0o755)
    with Server("--no-open", env={"BROWSER": "./browser"}) as server:
        server.ask("session")
    assert not Path("opened").exists()

    with Server(env={"BROWSER": "./browser"}) as server:
        eventually(Path("opened").exists)
        ticket = Path("opened").read_text().strip().removeprefix(f"http://127.0.0.1:{server.port}")
        assert ticket != server.root
        assert server.request(ticket).headers["Location"] == server.root
        assert server.request(ticket).status == 403


# ---- What it reaches ----


def test_only_what_was_named_can_be_read(server):
    write_llama("llama-2")
    os.symlink(Path("private").absolute(), "llama/link")
    assert server.ask("info", source=Path("llama/model.safetensors").absolute())["tensor_count"] > 0
    for source in (
        "private",
        "./private",
        "llama-2",
        "llama/../private",
        "./llama/link",
        ".",
        Path("private").absolute(),
    ):
        for command, query in [
            ("info", {"source": source}),
            ("scan", {"source": source}),
            ("diff", {"source": "llama", "other": source}),
            ("check", {"source": "llama", "against": source}),
            ("check", {"source": source, "against": "llama"}),
        ]:
            assert list(json.loads(server.request(server.api_path(command, **query)).text))[-1] == "error"


def test_a_refusal_does_not_tell_whether_a_file_is_there(server):
    there, absent = (server.ask("info", 400, source=Path(name).absolute()) for name in ("private", "missing"))
    assert there["error"]["message"].replace("private", "missing") == absent["error"]["message"]


def test_the_hub_can_be_reached_and_no_other_address_unless_named(hub):
    hub.add("org/model", write_llama())
    site = hub.publish(write_llama_gguf("site/a.gguf").parent)
    write_llama_gguf("site/b.gguf")
    with Server("llama", f"{site}/a.gguf?signature=hush", env=hub.env) as server:
        server.ask("info", 400, source=f"{site}/b.gguf")
        assert not hub.requests
        assert server.ask("diff", source="llama", other="org/model")["differs"] is False
        assert server.ask("check", source="org/model", against="llama")["findings"] == []

        alias = server.ask("session")["named"][1]["source"]
        assert "hush" not in alias + json.dumps(server.ask("info", source=alias))


def test_models_in_the_default_stores_can_be_opened(server):
    write_llama_gguf("home/.lmstudio/models/org/repo/stored.gguf")
    (found,) = server.ask("scan")["models"]
    assert server.ask("info", source=found["source"])["architecture"] == "llama"


def test_no_name_of_a_repository_leads_out_of_its_store(server):
    Path("home/.cache/huggingface/hub/models--org--repo/snapshots/x").mkdir(parents=True)
    for up in ("../" * steps for steps in range(1, 8)):
        for query in [
            {"source": Path(f"home/.cache/huggingface/hub/{up}private").absolute()},
            {"source": f"hf://org/repo@x/{up}private"},
            {"source": "org/repo", "revision": f"{up}private"},
            {"source": f"ollama://{up}private"},
            {"source": "llama", "variant": f"{up}private"},
        ]:
            assert server.request(server.api_path("info", **query)).status in (400, 404, 502)


def test_no_option_that_names_a_file_or_lifts_a_limit_gets_through(server):
    for command, option in [
        ("dump", "output"),
        ("check", "config"),
        ("check", "arch-file"),
        ("fit", "arch-file"),
        ("info", "confine"),
        ("stats", "max-download"),
        ("stats", "threads"),
        ("info", ""),
    ]:
        refusal = server.ask(command, 400, source="llama", **{option: "written"})
        assert f'takes no "{option}"' in refusal["error"]["message"]
    assert not Path("written").exists()
    assert "pool" in server.ask("dump", 400, source="llama", tensor=NORM)["error"]["message"]
    for command in "report", "serve", "hash", "":
        server.ask(command, 404, source="llama")


def test_malformed_and_oversized_requests_are_refused_and_it_goes_on(server):
    info = server.api_path("info", source="llama")
    assert server.request(info + "%00x").status == 400
    assert server.request(info + "&job=1" * 100).status == 400
    assert server.request(server.api_path("info")).status == 400
    assert server.request(server.root + "../main.js").status == 404
    assert server.request(info, "POST").status == 405
    for options in {"headers": {"Cookie": "x" * 40_000}}, {"body": b"x" * 100_000}:
        with contextlib.suppress(ConnectionError):
            assert server.request(info, **options).status == 431
    with socket.create_connection(("127.0.0.1", server.port)) as raw:
        raw.sendall(b"\x00\xff garbage\r\n\r\n")
    assert server.request(info).status == 200


# ---- Long work ----


def test_long_work_shows_progress_and_ends_when_its_client_hangs_up(server):
    connection = server.begin("stats", source="huge.safetensors", job="long")
    eventually(lambda: (server.ask("progress", job="long") or {}).get("done"))
    assert server.ask("progress", job="long")["total"] == 1 << 39
    connection.close()
    eventually(lambda: server.ask("progress", job="long") is None)


def test_long_jobs_take_turns_and_hold_up_neither_quick_ones_nor_the_end(server):
    def waiting():
        states = [server.ask("progress", job=job) for job in range(6)]
        return all(states) and sum("waiting" in state["activity"] for state in states)

    connections = [server.begin("stats", source="huge.safetensors", job=job) for job in range(6)]
    eventually(lambda: waiting() == 2)
    assert server.ask("info", source="llama")["architecture"] == "llama"
    asked = time.monotonic()
    server.process.terminate()
    assert server.process.wait(20) == 0 and time.monotonic() - asked < 10
    for connection in connections:
        connection.close()


def test_wrong_usage_is_told_before_it_starts(server):
    assert "Address already in use" in run("serve", "--port", server.port, status=2).stderr
    for words, says in [
        (["serve", "--port", "70000"], "up to 65535"),
        (["serve", "--max-download", "lots"], "takes a size"),
        (["serve", "--prot", "1"], "Did you mean --port?"),
        (["serv"], "Did you mean serve?"),
    ]:
        assert says in run(*words, status=2).stderr
