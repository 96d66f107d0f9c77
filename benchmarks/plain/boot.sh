# Boots the guest image into an ordinary Mininet machine, and runs the plain script there.
set -e
export PATH=/usr/sbin:/usr/bin:/sbin:/bin HOME=/tmp
mount -n -t proc proc /proc
mount -n -t sysfs sysfs /sys
mount -n -t devtmpfs devtmpfs /dev || true
mkdir -p /dev/pts
mount -n -t devpts devpts /dev/pts
for folder in /run /tmp /var/log /var/lib/openvswitch /etc/openvswitch; do
    mount -n -t tmpfs tmpfs $folder
done
ip link set lo up
modprobe -a openvswitch sch_netem sch_htb veth
/usr/share/openvswitch/scripts/ovs-ctl start --system-id=random --no-record-hostname
cd /tmp
python3 /mnt/script.py /mnt/jobs.json
