"""Getting to a server, and getting Warpline's files to run there."""

import os
import re
import stat
import subprocess
from pathlib import Path

import pytest
from remote.commands import Terminal, failure, profile
from remote.server import make_key, write_script
from support.project import SANITIZED

from capture.recording import Report

FILES = [
    "libwarpline-collector-mpi.so",
    "libwarpline-collector.so",
    "warpline-agent",
    "warpline-relay",
]
GLIBC_LIBRARIES = re.compile(r"lib(c|m|dl|pthread|rt|util)\.so\.\d|ld-linux.*")


def deployed(folder):
    return sorted(folder.glob("*/*"))


def test_files_are_copied_once_into_a_private_folder(server):
    assert profile("echo", "hello").stdout == "hello\n"
    assert [path.name for path in deployed(server.cache)] == FILES
    assert stat.S_IMODE(server.cache.stat().st_mode) == 0o700
    assert server.link.n_bytes > sum(path.stat().st_size for path in deployed(server.cache))

    profile("true")
    assert server.link.n_bytes < 20_000
    assert (len(server.connections), server.n_logins) == (2, 2)


def test_a_file_that_was_cut_short_is_copied_again(server):
    profile("true")
    collector = deployed(server.cache)[0]
    whole = collector.read_bytes()
    collector.write_bytes(whole[:1000])
    profile("true")
    assert collector.read_bytes() == whole


@pytest.mark.skipif(SANITIZED, reason="the sanitizers bring libraries of their own")
def test_the_files_need_only_glibc_2_34(server):
    profile("true")
    assert len(deployed(server.cache)) == len(FILES)
    for path in deployed(server.cache):
        needs = subprocess.check_output(["readelf", "-W", "-d", "-V", path], text=True)
        libraries = re.findall(r"\(NEEDED\).*\[(.*)\]", needs)
        assert libraries and all(map(GLIBC_LIBRARIES.fullmatch, libraries)), (path, libraries)
        versions = re.findall(r"Name: GLIBC_(\S+)", needs)
        assert versions and all(re.fullmatch(r"2\.[\d.]+", version) for version in versions)
        assert max(int(version.split(".")[1]) for version in versions) <= 34, (path, versions)


def test_a_jump_host(server):
    assert profile("echo", "hello", host="tester@behind").stdout == "hello\n"
    assert (len(server.connections), server.n_logins) == (2, 1)


def test_options_go_to_ssh_but_not_into_the_report(server):
    assert "Permission denied" in failure("--ssh-option", "User=nobody", "true")
    profile("--ssh-option", "ConnectTimeout=77", "true")
    assert Report("run.warpline").info()["options"].startswith("--ssh=gpu1 ")
    assert b"ConnectTimeout" not in Path("run.warpline").read_bytes()
    assert "Bad configuration option: nonsense" in failure("--ssh-option", "Nonsense=1", "true")


def test_no_port_is_forwarded(server, tmp_path):
    forward = f"LocalForward={tmp_path}/forward {server.home}/socket"
    profile("--ssh-option", forward, "test", "!", "-e", tmp_path / "forward")


@pytest.mark.parametrize(
    "host", ["-oProxyCommand=touch x", "-V", "me@-V", "a b", "a;b", "`id`", "a\n", "me@", ""]
)
def test_a_host_name_is_only_a_name(server, host):
    assert "is not the name of a host" in failure("true", host=host)
    assert not server.connections and not Path("x").exists()


def test_a_password_is_asked_on_the_terminal_once_and_not_kept(server, tmp_path):
    script = 'echo ready; read line; echo "got $line"'
    with Terminal("profile", "--ssh", "asks", "-o", "run", "sh", "-c", script) as terminal:
        terminal.expect("password:")
        terminal.type(f"{server.password}\n")
        terminal.expect("ready")
        kept = [path.read_bytes() for path in tmp_path.glob("state/**/*.ticket")]
        terminal.type("this\n")
        assert terminal.wait() == 0
    assert "got this" in terminal.shown and terminal.shown.count("password:") == 1
    assert server.password not in terminal.shown
    for data in (*kept, Path("run.warpline").read_bytes()):
        assert server.password.encode() not in data


def test_a_second_factor_after_the_key(server):
    config = server.root / "sshd_config"
    usual = config.read_text()
    config.write_text(f"AuthenticationMethods publickey,password\n{usual}")
    try:
        with Terminal("profile", "--ssh", "gpu1", "-o", "run", "true") as terminal:
            terminal.expect("password:")
            terminal.type(f"{server.password}\n")
            assert terminal.wait() == 0
    finally:
        config.write_text(usual)
    assert terminal.shown.count("password:") == 1 and Path("run.warpline").exists()


@pytest.mark.parametrize("typed", ["wrong\n", "\x03"])
def test_a_login_that_is_refused_or_given_up(server, typed):
    with Terminal("profile", "--ssh", "asks", "-o", "run", "true") as terminal:
        terminal.expect("password:")
        terminal.type(typed)
        assert terminal.wait() == 1
    assert "asks: ssh could not log in" in terminal.shown
    assert server.n_logins == 0 and not list(Path().glob("run*"))


def test_an_unknown_host_key_is_asked_about(server):
    server.known_hosts.write_text("")
    assert "Host key verification failed" in failure("true")
    with Terminal("profile", "--ssh", "gpu1", "-o", "run", "true") as terminal:
        terminal.expect("continue connecting")
        terminal.type("yes\n")
        assert terminal.wait() == 0
    assert server.host_key.split()[1] in server.known_hosts.read_text()


@pytest.mark.parametrize("options", [[], ["--ssh-option", "StrictHostKeyChecking=no"]])
def test_a_wrong_host_key_is_always_refused(server, tmp_path, options):
    server.known_hosts.write_text(f"test-server {make_key(tmp_path / 'other')}")
    message = failure(*options, "true")
    assert "HOST IDENTIFICATION HAS CHANGED" in message and "could not log in" in message
    assert server.n_logins == 0


def mount_at_login(server, options, *folders):
    """Gives each login file systems of its own there."""
    probe = ["unshare", "-rm", "mount", "-t", "tmpfs", "none", server.home]
    if subprocess.run(probe, capture_output=True).returncode:
        pytest.skip("this system lets no user mount anything")
    mounts = "".join(f"mkdir -p {f}; mount -t tmpfs -o {options} none {f}; " for f in folders)
    write_script(server.home / "profile", f'exec unshare -rm sh -c \'{mounts}exec sh "$@"\' - "$@"')


BAD_FOLDERS = [("noexec", "it may be mounted noexec"), ("size=64k", "There is no room in")]


@pytest.mark.parametrize(("options", "cause"), BAD_FOLDERS)
def test_a_bad_cache_folder_gives_way_to_another(server, options, cause):
    mount_at_login(server, options, server.home / ".cache")
    assert profile("echo", "hello").stdout == "hello\n"
    assert [path.name for path in deployed(next((server.home / "tmp").iterdir()))] == FILES

    mount_at_login(server, options, server.home / ".cache", server.home / "tmp")
    message = failure("true")
    assert message.count(cause) == 2 and str(server.cache) in message
    assert "XDG_CACHE_HOME" in message


def test_a_cache_folder_that_is_a_link_is_not_used(server, tmp_path):
    server.cache.parent.mkdir(parents=True)
    (tmp_path / "elsewhere").mkdir()
    server.cache.symlink_to(tmp_path / "elsewhere")
    profile("true")
    assert not list((tmp_path / "elsewhere").iterdir())


@pytest.mark.parametrize(
    ("program", "answer"), [("uname", "Linux riscv64"), ("getconf", "glibc 2.17")]
)
def test_another_kind_of_server_needs_its_own_warpline(server, program, answer):
    profile("true")
    (files,) = server.cache.iterdir()
    prefix = server.home / "opt"
    (prefix / "lib").mkdir(parents=True)
    files.rename(prefix / "lib/warpline")
    write_script(server.home / "bin" / program, f"#!/bin/sh\necho {answer}\n")
    write_script(server.home / "profile", f"PATH=$HOME/bin:{prefix}/bin:/usr/bin:/bin")
    message = failure("true")
    assert answer in message and "Install Warpline there" in message
    programs = [prefix / "lib/warpline" / name for name in ("warpline-agent", "warpline-relay")]
    needs = subprocess.check_output(["readelf", "-V", *programs], text=True)
    minor = max(map(int, re.findall(r"GLIBC_2\.(\d+)", needs)))
    assert f"only for: Linux {os.uname().machine}, glibc 2.{minor}+." in message

    write_script(prefix / "bin/warpline", "#!/bin/sh\n")
    assert profile("printenv", "LD_PRELOAD").stdout.startswith(f"{prefix}/lib/warpline/")
    assert not deployed(server.cache)
