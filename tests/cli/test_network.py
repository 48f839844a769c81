"""How much is asked of a server, what it is told, and what happens when it misbehaves."""

import math
import os
import re
import signal
import subprocess
import time
from collections import Counter
from pathlib import Path

import numpy as np
import pytest
import xxhash
from support.command import PROGRAM, failure, result, rows, run
from support.hub import TOKEN, StandInHub
from support.models import llama_gguf_keys, write_llama
from support.terminal import on_terminal
from support.torch_files import write_torch
from support.writers import write_folder, write_gguf, write_safetensors

pytest_plugins = "support.hub_fixture"

STARVE = Path(PROGRAM).parent / "tests/unit/starve"
MIB = 1 << 20
AT_ONCE = {"Retry-After": "0"}
VALUES = {
    name: np.random.default_rng(i).bytes(size * MIB) for i, (name, size) in enumerate([("a", 1), ("b", 5)])
}
DIGESTS = {name: xxhash.xxh3_128_hexdigest(data) for name, data in VALUES.items()}


@pytest.fixture
def weights(hub):
    """org/repo, with one file that takes several reads."""
    path = write_safetensors("repo/w.safetensors", {k: ("U8", [len(v)], v) for k, v in VALUES.items()})
    hub.add("org/repo", path)
    return path


def digests(source="org/repo", *options, **keywords):
    return {name: row["digest"] for name, row in rows("hash", source, *options, **keywords).items()}


def fetched(hub):
    """The bytes that storage sent, after checking that it sent none twice."""
    spans = sorted(request.span for request in hub.seen("storage GET"))
    assert all(before[1] <= after[0] for before, after in zip(spans, spans[1:]))
    return sum(end - start for start, end in spans)


def write_long_header(path, megabytes):
    words = ["w" * 988 + f"{i:04x}" for i in range(megabytes * 500)]
    numbers = ("f32[]", [0.0] * 50000)
    keys = {"tokenizer.ggml.tokens": words, "tokenizer.ggml.scores": numbers, "tokenizer.ggml.merges": words}
    write_gguf(path, llama_gguf_keys() | keys, {"token_embd.weight": (0, (8192, 8192), 256 * MIB)})
    return path.stat().st_size - 256 * MIB


@pytest.mark.parametrize("megabytes", [4, 6, 9])
def test_a_long_gguf_header_takes_three_reads_and_no_byte_twice(hub, tmp_path, megabytes):
    header = write_long_header(tmp_path / "m.gguf", megabytes)
    hub.add("org/repo", "m.gguf")
    run("info", "org/repo", "--metadata", "--json")
    assert len(hub.seen("storage GET")) <= 3 and header <= fetched(hub) <= 1.5 * header
    assert len(hub.seen("resolve")) == 1


def test_shards_are_read_side_by_side_with_one_rate_limited_request_each(hub):
    hub.add("org/repo", write_folder("many", {}, {f"t{i}": ("F32", [1 << 18]) for i in range(80)}, shards=80))
    hub.delay = 0.03
    assert result("info", "org/repo", "--threads", "100")["tensor_count"] == 80
    assert 8 < hub.most_in_flight <= 32
    assert set(Counter(request.path for request in hub.seen("/resolve/")).values()) == {1}
    assert len(hub.seen("storage GET")) == 80


def test_a_pytorch_archive_is_listed_without_its_values(hub):
    hub.add("org/repo", write_torch("m.pt", {f"t{i}": np.zeros(1 << 16, "f") for i in range(40)}))
    assert result("info", "org/repo")["tensor_count"] == 40
    assert len(hub.seen("storage GET")) <= 4 and fetched(hub) < MIB / 2


@pytest.mark.parametrize("command", ["hash", "stats"])
def test_only_the_tensors_asked_for_are_fetched(hub, weights, command):
    assert list(rows(command, "org/repo", "--match", "a", "--max-download", "1MiB")) == ["a"]
    assert fetched(hub) == weights.stat().st_size - 5 * MIB


@pytest.mark.parametrize("command", ["hash", "stats"])
@pytest.mark.parametrize("cut_after", [-1, 3 * MIB // 2 + 1])
def test_a_long_range_is_one_request_and_is_resumed_where_it_breaks(hub, command, cut_after):
    tensors = {f"t{i}": np.random.default_rng(i).random(3 * MIB // 4, "f") for i in range(8)}
    weights = write_safetensors("w.safetensors", tensors)
    hub.add("org/repo", weights)
    hub.fail("storage")
    hub.fail("storage", cut_after=cut_after, times=math.inf)
    assert rows(command, "org/repo", "--threads", "1") == rows(command, weights)
    assert fetched(hub) == weights.stat().st_size
    assert len(hub.seen("storage GET")) <= (9 if cut_after < 0 else 18)


def test_a_difference_is_measured_as_it_is_on_disk(hub):
    for name in "ab":
        write_safetensors(f"{name}.safetensors", {"t": np.random.default_rng(ord(name)).random(MIB, "f")})
    hub.add("org/repo", "a.safetensors")
    near, far = (result("diff", a, "b.safetensors", status=1) for a in ("a.safetensors", "org/repo"))
    assert far["relative"] == pytest.approx(near["relative"], rel=1e-14, abs=0)


def test_a_long_range_survives_an_expired_url_but_not_a_changed_file(hub, weights):
    hub.fail("storage")
    hub.fail("storage", cut_after=2 * MIB, then=lambda: hub.fail("storage", then=hub.expire_urls))
    assert rows("stats", "org/repo", "--threads", "1") == rows("stats", weights)
    assert len(hub.seen("resolve")) == 2
    hub.fail("w.safetensors")
    hub.fail("w.safetensors", cut_after=2 * MIB)
    hub.fail("w.safetensors", headers={"ETag": '"another"'})
    url = hub.publish("repo") + "/w.safetensors"
    assert "changed on the server" in failure("stats", url, "--threads", "1")


def test_a_file_that_is_rewritten_during_its_last_long_range_is_noticed(hub, weights):
    hub.fail("w.safetensors")
    hub.fail("w.safetensors", headers={"ETag": f'"{weights.stat().st_mtime_ns}"'}, then=weights.touch)
    url = hub.publish("repo") + "/w.safetensors"
    assert "changed on the server" in failure("stats", url, "--threads", "1")
    assert rows("stats", url) == rows("stats", weights)


def test_long_ranges_step_over_padding_and_leave_out_what_is_not_asked_for(hub):
    random = np.random.default_rng(0)
    sizes = random.integers(1, 400_000, 40)
    tensors = {f"{'ab'[i % 9 == 8]}{i}": random.random(size, "f") for i, size in enumerate(sizes)}
    hub.add("org/repo", write_torch("m.pt", tensors))
    assert rows("stats", "org/repo", "--match", "a*", "--threads", "3") == rows(
        "stats", "m.pt", "--match", "a*"
    )
    sent = sum(end - start for start, end in (request.span for request in hub.requests))
    assert sent < sum(v.nbytes for k, v in tensors.items() if k[0] == "a") + MIB / 2
    assert len(hub.seen("storage GET")) < 16


def test_a_job_past_the_limit_is_refused_with_what_it_needs(hub, weights):
    assert "would download 6.00 MiB, and the limit is 0 B" in failure(
        "hash", "org/repo", "--max-download", "0"
    )
    hub.add("org/large", write_safetensors("large.safetensors", {"t": ("F32", [3 << 28])}))
    for command in "hash", "stats", "check --deep", "hash --verify":
        message = failure(*command.split(), "org/large")
        assert "would download 3.00 GiB, and the limit is 1.00 GiB" in message and "--max-download" in message
    assert sum(request.span[1] for request in hub.requests) < MIB


@pytest.mark.parametrize("command", ["stats", "hash", "dump turned --pool 2x2", "dump stepped --pool 2x2"])
def test_a_job_that_is_allowed_what_it_asks_for_fetches_no_more(hub, command):
    values = np.zeros((2100, 1024), "f")
    hub.add("org/repo", write_torch("m.pt", {"plain": values, "turned": values.T, "stepped": values[:, ::4]}))
    name, *options = command.split()
    refusal = failure(name, "org/repo", *options, "--max-download", "0")
    allowed = int(re.search(r"--max-download (\d+)MiB", refusal)[1]) * MIB
    hub.requests.clear()
    run(name, "org/repo", *options, "--max-download", str(allowed))
    sent = sum(end - start for start, end in (request.span for request in hub.requests))
    assert allowed - 2 * MIB < sent < allowed + MIB / 4  # the headers


def test_the_token_goes_only_to_the_hub_and_nothing_secret_is_printed(hub, weights):
    hub.repositories["org/repo"].access = "private"
    env = {"HF_TOKEN": TOKEN}
    assert digests(env=env) == digests(hub.publish("repo") + "/w.safetensors", env=env) == DIGESTS
    hub.fail("storage", status=400, times=math.inf)
    url = hub.publish("repo").replace("//", "//user:password@") + "/w.safetensors?Signature=secret"
    done = run("hash", "org/repo", url, "--json", env=env, status=2)
    assert done.stderr.count("HTTP 400") == 2
    assert not any(secret in done.stdout + done.stderr for secret in (TOKEN, "Signature", "password"))
    assert {request.authorization for request in hub.seen("^hub")} == {f"Bearer {TOKEN}"}
    assert not any(TOKEN in (request.authorization or "") for request in hub.seen("^storage"))


def test_a_redirect_to_another_port_gets_no_token(hub, weights):
    with StandInHub() as other:
        commit = other.add("org/repo", weights)
        hub.fail("tree", status=302, headers={"Location": f"{other.url}/api/models/org/repo/tree/{commit}"})
        assert digests(env={"HF_TOKEN": TOKEN}) == DIGESTS
        assert [request.authorization for request in other.requests] == [None]


def test_the_token_follows_a_link_that_spells_the_endpoint_otherwise(hub):
    hub.add("org/repo", write_llama(), access="private")
    hub.page_size, endpoint = 1, hub.url.replace("http", "HTTP")
    run("info", "org/repo", env={"HF_TOKEN": TOKEN, "HF_ENDPOINT": endpoint})


@pytest.mark.parametrize(
    "status, headers, says",
    [
        (401, {"X-Error-Message": "OAuth token has expired"}, "does not accept the token"),
        (402, {"X-Error-Code": "EgressLimitReached", "X-Error-Message": "Used up"}, "The Hub says: Used up"),
    ],
)
def test_a_refusal_of_the_account_is_not_taken_for_a_missing_repository(hub, weights, status, headers, says):
    hub.fail("resolve", status=status, headers=headers)
    assert says in failure("info", "org/repo", env={"HF_TOKEN": TOKEN})


def test_an_expired_url_is_resolved_again(hub, weights):
    hub.fail("storage")
    hub.fail("storage", then=hub.expire_urls)
    assert digests("org/repo", "--threads", "1") == DIGESTS
    assert [request.method for request in hub.seen("resolve")] == ["HEAD", "HEAD"]


def test_urls_that_are_bound_to_one_range_are_tried_only_once(hub, weights):
    hub.binds_every_url = True
    assert digests() == DIGESTS
    assert [request.status for request in hub.seen("storage")].count(403) == 1


@pytest.mark.parametrize("where", ["revision", "tree", "resolve", "storage"])
def test_passing_trouble_is_retried_wherever_it_comes(hub, weights, where):
    for status in 429, 500, 502, 503, 504:
        hub.fail(where, status=status, headers=AT_ONCE)
    assert digests() == DIGESTS


@pytest.mark.parametrize("headers, seconds", [({"RateLimit": '"resolvers";r=0;t=0'}, 1), ({}, 0.25)])
def test_a_retry_waits_as_long_as_the_server_asks_or_else_backs_off(hub, weights, headers, seconds):
    times = []
    hub.fail("resolve", status=429, headers=headers, then=lambda: times.append(time.monotonic()))
    hub.fail("resolve", then=lambda: times.append(time.monotonic()))
    run("info", "org/repo")
    assert times[1] - times[0] >= seconds - 0.01


def test_lasting_trouble_ends_with_advice(hub, weights):
    hub.fail("storage", status=503, headers=AT_ONCE, times=6)
    assert "the server is in trouble (HTTP 503" in failure("info", "org/repo")
    hub.fail("resolve", status=429, headers={"RateLimit": '"resolvers";r=0;t=199'})
    assert "Try again in 200 seconds. The limit is higher with a token" in failure("info", "org/repo")


def test_a_broken_transfer_is_resumed_where_it_broke(hub, weights):
    hub.fail("tree", cut_after=10)
    hub.fail("storage", cut_after=70001, times=20)
    assert digests() == DIGESTS
    assert fetched(hub) == weights.stat().st_size


def test_a_failure_in_one_part_of_a_tensor_ends_the_others(hub, weights):
    hub.fail("storage", times=2)
    hub.fail("storage", status=400, times=math.inf)
    assert "HTTP 400" in failure("hash", "org/repo")


def test_a_silent_server_is_given_up_on_and_asked_again(hub, weights):
    hub.fail("storage", stall=100)
    assert digests(env={"HF_HUB_DOWNLOAD_TIMEOUT": "1"}) == DIGESTS


def test_a_server_that_is_not_there_is_reported_at_once(hub):
    hub.stop()
    assert f"no answer from {hub.url.removeprefix('http://')}" in failure("info", "hf://org/repo")


def test_an_interrupt_ends_a_wait_at_once(hub, weights):
    process = None
    hub.fail(
        "resolve", status=429, headers={"Retry-After": "50"}, then=lambda: process.send_signal(signal.SIGINT)
    )
    process = subprocess.Popen([PROGRAM, "org/repo"], env=os.environ | hub.env)
    assert process.wait(timeout=10) == -signal.SIGINT


def test_a_server_that_ignores_ranges_gives_headers_without_the_whole_file(hub, tmp_path):
    write_long_header(tmp_path / "m.gguf", 4)
    site, hub.ignores_range = hub.publish("."), True
    assert result("tensors", f"{site}/m.gguf")["tensors"] == result("tensors", "m.gguf")["tensors"]
    assert "ignores Range requests" in failure("stats", f"{site}/m.gguf")
    assert max(request.span[1] for request in hub.requests) < 64 * MIB
    write_safetensors("small.safetensors", {"t": np.ones(9, "f")})
    assert rows("stats", f"{site}/small.safetensors")["t"]["l2"] == 3


@pytest.mark.parametrize(
    "headers, says",
    [
        ({"Content-Range": "bytes 7-99/100"}, "other bytes than those asked for"),
        ({"Content-Encoding": "gzip"}, "compresses it"),
        ({"ETag": '"another"'}, "changed on the server"),
        ({"ETag": 'W/"another"'}, "changed on the server"),
    ],
)
def test_bytes_that_may_be_the_wrong_ones_are_never_used(hub, weights, headers, says):
    hub.fail("w.safetensors")
    hub.fail("w.safetensors", headers=headers)
    assert says in failure("hash", hub.publish("repo") + "/w.safetensors")


def test_without_tags_a_change_shows_in_the_date(hub, weights):
    url = hub.publish("repo") + "/w.safetensors"
    dates = [{"ETag": "", "Last-Modified": f"Mon, 01 Jan 2024 00:00:0{i} GMT"} for i in range(2)]
    hub.fail("w.safetensors", headers=dates[0])
    hub.fail("w.safetensors", headers=dates[1], times=math.inf)
    assert "changed on the server" in failure("hash", url)
    assert digests(url) == DIGESTS


def test_names_in_a_listing_are_unescaped_as_html_and_then_as_urls(hub):
    names = ["a&amp;b.safetensors", "a&b.safetensors", "c %41+é?#.safetensors"]
    for name in names:
        write_safetensors(f"site/{name}", {"t": np.ones(1, "f")})
    found = result("scan", hub.publish("site", index=True) + "/")["models"]
    assert sorted(model["name"] for model in found) == names


def test_redirects_end_and_lead_only_to_the_web(hub, weights):
    url = hub.publish("repo") + "/w.safetensors"
    hub.fail("storage", status=302, headers={"Location": weights.absolute().as_uri()})
    assert "not followed" in failure("info", url)
    hub.fail("storage", status=302, headers={"Location": url}, times=math.inf)
    assert "more than 20 times" in failure("info", url)


def test_a_page_that_is_not_the_hubs_is_named_as_such(hub, weights):
    hub.fail("revision", status=200)
    assert "does not answer as the Hub does" in failure("info", "org/repo")


def test_tls_is_verified_and_never_left(hub, weights):
    certificate = (
        "openssl req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -keyout own.pem -out own.pem"
    )
    names = "-subj /CN=stand-in -addext subjectAltName=IP:127.0.0.1"
    subprocess.run([*certificate.split(), *names.split()], check=True, capture_output=True)
    with StandInHub(certificate="own.pem") as secure:
        secure.add("org/repo", weights)
        assert "certificate" in failure("info", "org/repo", env=secure.env)
        trusting = secure.env | {"SSL_CERT_FILE": "own.pem"}
        assert digests(env=trusting) == DIGESTS
        secure.fail("resolve", status=302, headers={"Location": hub.publish("repo") + "/w.safetensors"})
        assert "not https" in failure("info", "org/repo", env=trusting)
        assert hub.requests == []


@pytest.mark.parametrize("variable", ["http_proxy", "HTTP_PROXY", "ALL_PROXY"])
def test_a_proxy_is_used_unless_the_host_is_exempt(hub, variable):
    with StandInHub() as proxy:  # it answers a whole URL as it would that URL's path
        proxy.add("org/repo", write_llama())
        proxy.is_mirror = True
        env = dict.fromkeys(["http_proxy", "HTTP_PROXY", "all_proxy", "NO_PROXY"], "") | {variable: proxy.url}
        run("info", "org/repo", env=env | {"no_proxy": ""})
        assert hub.requests == []
        assert "no repository" in failure("info", "org/repo", env=env)


@pytest.mark.parametrize("address", ["http://me:hush@127.0.0.1:port", "gopher://me:hush@127.0.0.1"])
def test_a_proxy_that_cannot_be_used_keeps_its_password(hub, address):
    message = failure("info", "hf://org/repo", env={"http_proxy": address, "no_proxy": "", "NO_PROXY": ""})
    assert "proxy" in message and "hush" not in message


@pytest.mark.skipif(not STARVE.exists(), reason="needs a linker that can wrap malloc")
@pytest.mark.parametrize("command", ["hash", "scan"])
def test_running_out_of_memory_ends_a_remote_read_cleanly(hub, command):
    hub.add("org/repo", write_safetensors("m.safetensors", {"t": ("U8", [MIB + 1])}))
    done = subprocess.run([STARVE, command, "org/repo"], env=os.environ | hub.env, capture_output=True)
    assert done.returncode == 0 and int(done.stdout) > 20, done.stdout + done.stderr


def test_long_work_draws_a_bar_on_a_terminal_and_clears_it(hub, weights):
    hub.bandwidth = 8 * MIB
    shown = on_terminal("hash", "org/repo", stream="stderr", **hub.env)
    assert re.search(r"\[=* *\] +\d+%  \d of 6 MiB", shown) and shown.endswith("\r\x1b[K")
