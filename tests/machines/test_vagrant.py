"""Finding the VM, and the Vagrantfile as Vagrant reads it. vagrant_up.sh starts a real one."""

import json
import os
import shutil
import subprocess
from pathlib import Path

import pytest
from click.testing import CliRunner

from testbed.cli import main
from testbed.errors import MachineError
from testbed.machines.choice import choose

SSH_CONFIG = """\
A plugin's notice
Host default
  HostName 127.0.0.1
  User vagrant
  Port 2222
  StrictHostKeyChecking no
  IdentityFile "/a b/key.ed25519"
  IdentityFile /Zürich/key.rsa
  LogLevel FATAL

==> default: Running action triggers after ssh_config ...
    default: Running local: Inline script
"""
NOT_READY = "echo 'reporting that it is not yet ready for SSH' >&2; exit 1"
READ_VAGRANTFILE = """
require "json"
require "vagrant"
here = Vagrant::Environment.new
puts JSON.dump(%i[virtualbox libvirt].to_h { |name|
  config = here.vagrantfile.machine_config(:default, name, here.boxes, nil, false)[:config]
  own = config.vm.get_provider_config(name)
  size = name == :libvirt ? [own.cpus, own.memory] : own.customizations.map { |_, it| it.last }
  [name, [config.vm.box, *size]]
})
"""


@pytest.fixture
def project(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("VAGRANT_HOME", str(tmp_path / "home"))
    monkeypatch.setenv("VAGRANT_CHECKPOINT_DISABLE", "1")
    CliRunner().invoke(main, ["init"])
    return tmp_path


@pytest.fixture
def vagrant(project, monkeypatch):
    """Puts a script in the place of the program, as if it had once made a VM."""

    def stand_in(script, made=True):
        (project / "bin").mkdir()
        (project / "bin/vagrant").write_text(f"#!/bin/sh\ntouch asked\n{script}", encoding="utf-8")
        (project / "bin/vagrant").chmod(0o755)
        monkeypatch.setenv("PATH", str(project / "bin"), prepend=os.pathsep)
        (state := project / ".vagrant/machines/default/libvirt").mkdir(parents=True)
        (state / ("id" if made else "vagrant_cwd")).touch()

    return stand_in


def test_auto_does_not_wait_for_vagrant_where_it_has_made_no_vm(vagrant):
    vagrant(NOT_READY, made=False)
    assert choose("auto").name == "vm"
    assert not Path("asked").exists()


def test_a_halted_vm_is_passed_over_by_auto_and_an_error_by_name(vagrant, capsys):
    vagrant(NOT_READY)
    assert choose("auto").name == "vm"
    assert "Taking the embedded VM: the Vagrant VM is not up" in capsys.readouterr().err
    with pytest.raises(MachineError, match="start it with `vagrant up`"):
        choose("vagrant").prepare()


def test_auto_takes_a_running_vm_with_all_its_settings(vagrant, monkeypatch, capsys):
    vagrant(f"cat <<'END'\n{SSH_CONFIG}END")
    monkeypatch.chdir("vagrant")
    machine = choose("auto")
    assert machine.name == "vagrant" and "running Vagrant VM" in capsys.readouterr().err
    ssh, *arguments = machine.shell()
    understood = subprocess.check_output([ssh, "-G", *arguments], encoding="utf-8").splitlines()
    keys = "identityfile /a b/key.ed25519", "identityfile /Zürich/key.rsa"
    assert {"user vagrant", "port 2222", "loglevel ERROR", *keys} <= set(understood)


def test_the_vm_is_found_wherever_vagrant_would_find_it(vagrant, project, monkeypatch):
    vagrant(f"cat <<'END'\n{SSH_CONFIG}END")
    Path("Vagrantfile").rename("vagrantfile")
    monkeypatch.setenv("HOME", str(project))
    monkeypatch.setenv("VAGRANT_CWD", "vagrant/..")
    Path("vagrant/Vagrantfile").touch()
    for state in "", "~/.vagrant":
        monkeypatch.setenv("VAGRANT_DOTFILE_PATH", state)
        assert choose("auto").name == "vagrant"


def test_one_of_several_vms_is_not_guessed(vagrant):
    vagrant(f"cat <<'END'\n{SSH_CONFIG * 2}END")
    with pytest.raises(MachineError, match="describes 2 VMs"):
        choose("vagrant").prepare()


def test_a_folder_without_a_vagrantfile_is_told_to_init(vagrant):
    vagrant(NOT_READY)
    Path("Vagrantfile").unlink()
    with pytest.raises(MachineError, match="run `testbed init`, then `vagrant up`"):
        choose("vagrant").prepare()


def read_vagrantfile(**settings):
    if not (shutil.which("vagrant") and shutil.which("ruby")):
        pytest.skip("Debian's vagrant is not installed")
    command = ["ruby", "-e", READ_VAGRANTFILE]
    return subprocess.run(command, env=os.environ | settings, capture_output=True, text=True)


def test_each_provider_has_a_box_and_takes_the_settings(project):
    assert json.loads(read_vagrantfile(TESTBED_CPUS="3").stdout) == {
        "virtualbox": ["bento/debian-12", 3, "2048"],
        "libvirt": ["debian/bookworm64", 3, 2048],
    }
    assert json.loads(read_vagrantfile(TESTBED_BOX="my/box", TESTBED_MEMORY="4096").stdout) == {
        "virtualbox": ["my/box", 2, "4096"],
        "libvirt": ["my/box", 2, 4096],
    }


def test_a_bad_setting_is_named(project):
    assert 'TESTBED_MEMORY is "4G"; give a whole' in read_vagrantfile(TESTBED_MEMORY="4G").stderr
