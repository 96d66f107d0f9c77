#!/bin/sh
# Run inside a new Debian tree: makes it a Vagrant box that has nothing a trial needs.
set -eu

useradd --create-home --shell /bin/bash --password '*' vagrant
install -D -m 644 /user_key.pub /home/vagrant/.ssh/authorized_keys
echo 'vagrant ALL=(ALL) NOPASSWD: ALL' > /etc/sudoers.d/vagrant
echo box > /etc/hostname
echo '127.0.0.1 localhost box' >> /etc/hosts
echo 'nameserver 10.0.2.3' > /etc/resolv.conf

printf '[Match]\nMACAddress=52:54:00:12:34:56\n[Network]\nDHCP=ipv4\n' \
    > /etc/systemd/network/1-out.network
printf '[Match]\nDriver=virtio_net\n[Network]\nAddress=192.0.2.2/24\n' \
    > /etc/systemd/network/2-nowhere.network
systemctl enable systemd-networkd
systemctl mask systemd-networkd-wait-online apt-daily.timer apt-daily-upgrade.timer

version=$(ls /lib/modules)
cp "/boot/vmlinuz-$version" /kernel
mktirfs --include-modules=virtio_pci,virtio_blk --microcode=no -o /initrd "$version"
