#!/bin/sh
# The stated way of use, with the real programs: `testbed init`, `vagrant up` on libvirt, a
# campaign, a second provisioning, `vagrant destroy`. It needs a Debian mirror, and no KVM.
#
#     tests/machines/vagrant_up.sh [PYTHON]
set -eu
here=$(cd "$(dirname "$0")" && pwd)
python=$(realpath --no-symlinks "$(command -v "${1:-python3}")")
work=$(mktemp -d /tmp/testbed-vagrant-XXXXXX)
export PATH="$work/bin:$PATH:/usr/sbin"
testbed() { "$python" -m testbed "$@"; }
step() { printf '\n== %s (%s)\n' "$1" "$(date +%T)"; }
refused() { # the words that must be in the error, and a command that must fail
    words=$1 && shift
    if "$@" > "$work/said" 2>&1; then echo "$* should have failed" && exit 1; fi
    grep -F "$words" "$work/said" || { cat "$work/said" && exit 1; }
}

clean_up() {
    if [ -f "$work/run/libvirt/libvirtd.pid" ]; then
        vagrant destroy --force > /dev/null 2>&1 || true
        kill "$(cat "$work/run/libvirt/libvirtd.pid")"
    fi
    cd /
    mmdebstrap --unshare-helper rm -rf --one-file-system "$work/out"
    rm -rf "$work"
}
trap clean_up EXIT
trap 'exit 130' INT TERM

step "Packing a bare box"
chmod 755 "$work"
mkdir -p "$work/bin" "$work/run" "$work/.config/libvirt" "$work/a b"
mkdir -m 1777 "$work/out"
cd "$work/out"
ssh-keygen -q -t ed25519 -N '' -f "$work/the key"
mmdebstrap --quiet --mode=unshare --variant=apt --architectures=amd64 \
    --include=systemd-sysv,udev,openssh-server,sudo,qemu-guest-agent \
    --include=tiny-initramfs,linux-image-cloud-amd64 \
    --dpkgopt=force-unsafe-io --dpkgopt='path-exclude=/usr/share/doc/*' \
    --customize-hook="upload '$work/the key.pub' /user_key.pub" \
    --customize-hook="upload /etc/hosts /etc/hosts" \
    --customize-hook="upload '$here/box/bare.sh' /bare.sh" \
    --customize-hook='chroot "$1" sh /bare.sh' \
    --customize-hook="download /kernel $work/kernel" \
    --customize-hook="download /initrd $work/initrd" \
    bookworm tree http://deb.debian.org/debian
mmdebstrap --unshare-helper mke2fs -q -t ext4 -d tree disk 3G
qemu-img convert -f raw -O qcow2 disk box.img
echo '{"provider": "libvirt", "format": "qcow2", "virtual_size": 3}' > metadata.json
tar -cf "$work/bare.box" metadata.json box.img -C "$here/box" Vagrantfile

step "Starting a libvirt of our own"
echo 'stdio_handler = "file"' > "$work/.config/libvirt/qemu.conf"
ports=$("$python" -c 'import socket
print(*(s.getsockname()[1] for s in [socket.create_server(("127.0.0.1", 0)) for _ in "12"]))')
unprivileged=
if [ "$(id -u)" = 0 ]; then
    chown -R nobody:nogroup "$work"
    unprivileged="setpriv --reuid=nobody --regid=nogroup --clear-groups"
fi
for program in vagrant libvirtd; do
    cat > "$work/wrapper" <<WRAPPER
#!/bin/sh
exec $unprivileged env -i PATH=/usr/bin:/usr/sbin LANG=C.UTF-8 HOME=$work \\
    XDG_RUNTIME_DIR=$work/run BOX_WORK=$work BOX_PORTS="$ports" VAGRANT_CHECKPOINT_DISABLE=1 \\
    VAGRANT_DEFAULT_PROVIDER=libvirt TESTBED_BOX=bare TESTBED_CPUS=1 TESTBED_MEMORY=1536 \\
    $(command -v $program) "\$@"
WRAPPER
    install "$work/wrapper" "$work/bin/$program"
done
hash -r
cd "$work/a b"
libvirtd --daemon
vagrant box add --name bare "$work/bare.box"

step "Before the VM is up"
testbed init
cp "$here/box/campaign.yaml" campaign.yaml
refused 'start it with `vagrant up`' testbed run campaign.yaml --machine vagrant

step "vagrant up"
vagrant up --no-provision
refused 'testbed doctor --provision' testbed doctor
vagrant up

step "A campaign"
testbed run campaign.yaml --out results/first
"$python" - <<'CHECK'
import testbed

results = testbed.load("results/first")
print(results.flows[["probe", "src", "dst", "received", "predicted_ms", "mean_ms"]])
assert {attempt.machine for t in results.runs[0].trials for attempt in t.attempts} == {"vagrant"}
assert list(results.flows.predicted_ms) == [200, 500, 100, 250]
assert (results.flows.mean_ms - results.flows.predicted_ms).between(0, 100).all()
CHECK

step "Provisioning again, both ways"
vagrant provision
vagrant ssh -c 'sudo dpkg --remove tcpdump' < /dev/null
testbed doctor --provision

step "vagrant destroy"
vagrant destroy --force
refused 'start it with `vagrant up`' testbed doctor --machine vagrant
step "Passed"
