#!/bin/sh
# Turns the Debian tree in $1 into a disk, a kernel and an initrd in $1/image.
# mmdebstrap runs this as a hook, as the real root or a pretended one.
set -eu
tree=$1

chroot "$tree" sh /vagrant/provision.sh
chroot "$tree" sh -euc '
    apt-get --quiet --yes install --no-install-recommends sudo tiny-initramfs
    apt-get --quiet --yes install --no-install-recommends linux-image-cloud-amd64
    apt-get clean
    rm -r /var/lib/apt/lists/* /etc/ssh/ssh_host_*
'
rm -f "$tree/etc/resolv.conf" "$tree/etc/hostname"

# All that is particular to a user or a release arrives on a second disk, as a tar archive.
cat > "$tree/init" <<'INIT'
#!/bin/sh -e
mount -t tmpfs tmpfs /mnt
tar -xf /dev/vdb -C /mnt
exec sh /mnt/boot.sh
INIT
chmod +x "$tree/init"

version=$(ls "$tree/lib/modules")
chroot "$tree" mktirfs --include-modules=virtio_pci,virtio_blk --microcode=no -o /initrd "$version"

# The disk is written outside the tree it copies, and without the mounts inside that tree.
out=$(mktemp -d)
trap 'rm -rf "$out"' EXIT
mv "$tree/initrd" "$out/initrd"
cp "$tree/boot/vmlinuz-$version" "$out/kernel"
mkdir "$out/tree"
tar -C "$tree" --exclude='./dev/*' --exclude='./proc/*' --exclude='./sys/*' --exclude='./boot/*' -c . |
    tar -C "$out/tree" -x
/sbin/mke2fs -q -t ext4 -O ^has_journal -m 0 -d "$out/tree" "$out/disk" 1G
mkdir "$tree/image"
mv "$out/disk" "$out/kernel" "$out/initrd" "$tree/image"
