"""The wheel, the git URL and the .deb, as their users get them."""

import json
import os
import re
import shutil
import signal
import subprocess
from pathlib import Path
from urllib.request import ProxyHandler, build_opener

import pytest
from support.hub import StandInHub
from support.models import llama_tensors, write_llama
from support.processes import output
from support.writers import write

PARAMETERS = sum(tensor.size for tensor in llama_tensors().values())


def assert_commands_work(*program):
    def result(*arguments, **environment):
        return json.loads(output(*program, *arguments, "--json", **environment))

    assert result("info", "llama")["parameters"] == PARAMETERS
    assert result("check", "llama")["coverage"]["checked"] == len(llama_tensors())
    assert result("stats", "llama")["total"]["count"] == PARAMETERS
    assert len(result("hash", "llama", "--algorithm", "sha256")["model"]) == 64
    with StandInHub() as hub:
        hub.add("org/llama", write_llama("published"))
        assert result("info", "hf://org/llama", **hub.env)["parameters"] == PARAMETERS

    with subprocess.Popen(
        [*program, "serve", "--no-open", "llama"], stdout=subprocess.PIPE, text=True
    ) as server:
        try:
            address = server.stdout.readline().split()[-1]
            fetch = build_opener(ProxyHandler({})).open
            assert b"<html" in fetch(address, timeout=20).read()
            assert json.load(fetch(address + "api/info?source=llama", timeout=20))["parameters"] == PARAMETERS
        finally:
            server.send_signal(signal.SIGINT)
    assert server.returncode == 0


@pytest.mark.parametrize("installed", ["from_wheel", "from_git", "from_deb"])
def test_the_installed_command_works(installed, request):
    write_llama()
    assert_commands_work(request.getfixturevalue(installed) / "bin/assay")


@pytest.mark.parametrize("installed", ["from_wheel", "from_git"])
def test_the_installed_module_works_and_is_typed(installed, request):
    prefix = request.getfixturevalue(installed)
    code = "import assay; m = assay.open('llama'); "
    code += "print(m.stats().total.count, m.check().passed, assay.__path__[0])"
    write_llama()
    count, passed, folder = output(prefix / "bin/python", "-c", code).split()
    assert (int(count), passed) == (PARAMETERS, "True")
    assert {"py.typed", "_native.pyi"} <= set(os.listdir(folder))


def test_one_wheel_serves_every_python_and_distribution(wheel):
    assert re.fullmatch(r"model_assay-[\d.]+-cp39-abi3-manylinux.*\.whl", wheel.name)


@pytest.mark.skipif(os.geteuid() != 0, reason="chroot needs root")
def test_the_wheel_needs_only_the_libraries_that_manylinux_promises(from_wheel):
    shutil.copytree(next(from_wheel.glob("lib/*/site-packages")), "bare/packages")
    write_llama("bare/llama")
    write("bare/dev/urandom", os.urandom(4096))  # where serve gets its token
    linked = output("ldd", "/bin/sh")
    loader, folder = re.search(r"/\S+/ld-\S+", linked)[0], re.search(r"(/\S+/)libc\.so", linked)[1]
    promised = ["libc.so.6", "libm.so.6", "libz.so.1", "libresolv.so.2", "libgcc_s.so.1"]
    for file in [loader, *(folder + name for name in promised)]:
        write("bare" + file, Path(file).read_bytes()).chmod(0o755)
    assert_commands_work("/usr/sbin/chroot", "bare", loader, "/packages/model_assay.scripts/assay")


def test_the_deb_depends_on_what_is_linked_and_what_is_loaded_later(deb):
    depends = output("dpkg-deb", "--field", deb, "Depends")
    assert all(
        name in depends for name in ["libc6", "libyaml", "libpcre2", "libcurl4", "libssl3", "libmicrohttpd12"]
    )
    assert "Inst assay" in output("apt-get", "install", "--simulate", deb, LC_ALL="C")


def test_fish_completes_commands_options_and_choices(from_deb):
    def completions(line):
        script = from_deb / "share/fish/vendor_completions.d/assay.fish"
        lines = output("fish", "--no-config", "-c", f"source {script}; complete -C '{line}'").splitlines()
        return [each.split("\t")[0] for each in lines]

    assert completions("assay ch") == ["check"]
    assert completions("assay check --de") == ["--deep"]
    assert completions("assay tensors --sort ") == ["disk", "name", "size"]


@pytest.mark.parametrize(
    ("typed", "completed"),
    [
        ("assay ch", "assay check"),
        ("assay check --de", "assay check --deep"),
        ("assay tensors --sort si", "--sort size"),
    ],
)
def test_zsh_completes_commands_options_and_choices(from_deb, typed, completed):
    script = f"""
        zmodload zsh/zpty; zpty shell zsh -f -o emacs
        zpty -w shell 'fpath+={from_deb}/share/zsh/vendor-completions; autoload compinit; compinit -u -D'
        zpty -w shell $'{typed}\\t\\C-aecho "typed: \\C-e" :$((6*7))'
        zpty -r shell seen '*:42*'; print -r -- $seen"""
    assert re.search(rf"typed: .*{completed} +:42", output("zsh", "-f", "-c", script))
