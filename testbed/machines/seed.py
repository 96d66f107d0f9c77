"""What is particular to a user or a release, which the guest gets as a second disk."""

import io
import shlex
import tarfile
from pathlib import Path

from cryptography.hazmat.primitives import serialization
from cryptography.hazmat.primitives.asymmetric.ed25519 import Ed25519PrivateKey

from testbed.machines.launch import agent_code, agent_command

BOOT = Path(__file__).with_name("boot.sh")
_SSHD = """HostKey /mnt/host_key
AuthorizedKeysFile /mnt/user_key.pub
AuthenticationMethods publickey
StrictModes no
LoginGraceTime 0
MaxSessions 100
"""


def write_seed(folder: Path) -> None:
    """New keys for both ends of SSH, and the archive that the guest boots with."""
    (user_key, user_public), (host_key, host_public) = _key_pair(), _key_pair()
    (folder / "user_key").write_bytes(user_key)
    (folder / "host_key.pub").write_bytes(host_public)
    files = {
        "boot.sh": BOOT.read_bytes(),
        "agent": agent_code(),
        "agent.sh": f"exec {shlex.join(agent_command(virtual_time=True))}".encode(),
        "sshd_config": _SSHD.encode(),
        "host_key": host_key,
        "user_key.pub": user_public,
    }
    with tarfile.open(folder / "seed.tar", "w") as seed:
        for name, content in files.items():
            entry = tarfile.TarInfo(name)
            entry.size, entry.mode = len(content), 0o600
            seed.addfile(entry, io.BytesIO(content))


def _key_pair() -> tuple[bytes, bytes]:
    key, forms = Ed25519PrivateKey.generate(), serialization
    return (
        key.private_bytes(forms.Encoding.PEM, forms.PrivateFormat.OpenSSH, forms.NoEncryption()),
        key.public_key().public_bytes(forms.Encoding.OpenSSH, forms.PublicFormat.OpenSSH),
    )
