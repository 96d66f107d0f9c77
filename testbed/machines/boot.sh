# The embedded VM's init. It runs once, beside this user's keys and the agent, and the VM is then
# saved with the agent waiting and sshd about to greet.
set -e
export PATH=/usr/sbin:/usr/bin:/sbin:/bin

if [ "${1-}" != inside ]; then
    # The disk is shared and read-only. Whatever is written lands in memory.
    modprobe overlay
    cd /mnt
    mkdir upper work root
    mount -t overlay overlay -o lowerdir=/,upperdir=upper,workdir=work root
    mount --bind /mnt root/mnt
    cd root
    mount -n --move . /
    exec chroot . sh /mnt/boot.sh inside
fi

mount -t proc proc /proc
mount -t sysfs sysfs /sys
mount -t devtmpfs devtmpfs /dev
mkdir -p /dev/pts /dev/shm
mount -t devpts devpts /dev/pts
mount -t tmpfs tmpfs /run
ln -s /proc/self/fd /dev/fd
modprobe -a virtio_console openvswitch sch_netem veth tcp_bbr
echo testbed > /proc/sys/kernel/hostname
ip link set lo up
ulimit -n 1048576
# Limits that all hosts share must not be what limits a flow.
echo 100000000 100000000 100000000 > /proc/sys/net/ipv4/tcp_mem
echo 1000000 > /proc/sys/net/core/netdev_max_backlog
for level in 1 2 3; do
    echo 1000000 > /proc/sys/net/ipv4/neigh/default/gc_thresh$level
done
# Packets that the kernel defers must not wait behind the probes.
chrt --fifo --pid 50 "$(pgrep -x ksoftirqd/0)"
# The snapshot must hold all that trials run: while a program waits for the disk, time races on.
for program in ping ITGSend ITGRecv iperf3 tcpdump ip tc python3 ovs-appctl ovs-vswitchd; do
    path=$(command -v $program)
    cat "$path" $(ldd "$path" | grep -o '/[^ ]*') > /dev/null
done

mkdir /run/sshd
mkfifo /mnt/in /mnt/out
cat /mnt/agent - <> /mnt/in | { sh /mnt/agent.sh 1<> /mnt/out || true; echo "the agent ended"; } &

port=$(echo /dev/vport*)
while :; do
    /usr/sbin/sshd -i -f /mnt/sshd_config <> "$port" >&0 || true
    sleep 1
done
