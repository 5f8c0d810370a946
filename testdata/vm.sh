#!/bin/sh
# vm.sh KERNEL SCRIPT
# Runs SCRIPT in a virtual machine, as a user with a cgroup laid out as systemd delegates one. KERNEL is the folder with that and its modules.
# It has no network unless NIC is one of QEMU's. PROGRAMS and the folder FILES add to what it holds.
set -eu
cd "$(mktemp -d)"
mkdir -p usr/bin usr/lib usr/lib64 etc proc sys dev tmp new home/tester
ln -s usr/bin usr/lib usr/lib64 .
[ -z "${FILES:-}" ] || cp -R "$FILES/." .
echo 'tester:x:1000:1000::/home/tester:/bin/sh' | sed "s/tester:x/$(id -un):x/" >etc/passwd
cp "$1"/*.ko* usr/lib
for name in busybox bwrap git setpriv ${PROGRAMS:-boxenv}; do
	program=$(command -v "$name")
	cp "$program" usr/bin
	for library in $(ldd "$program" 2>/dev/null | grep -o '/[^ ]*'); do
		mkdir -p "./${library%/*}"
		cp "$library" "./$library"
	done
done
for name in $(busybox --list); do
	[ -e "usr/bin/$name" ] || ln -s busybox "usr/bin/$name"
done
printf '%s\n' "$2" >script
# bubblewrap cannot pivot away from the initial file system.
cat >init <<'END'
#!/bin/sh
mount -t tmpfs -o mode=755 root /new
cp -a /bin /lib /lib64 /usr /etc /proc /sys /dev /tmp /home /script /second /new
exec switch_root /new /second
END
cat >second <<'END'
#!/bin/sh
mount -t proc proc /proc; mount -t sysfs sys /sys; mount -t devtmpfs dev /dev
for name in virtio_ring virtio virtio_pci_legacy_dev virtio_pci_modern_dev virtio_pci failover net_failover virtio_net; do insmod /usr/lib/$name.ko*; done
{ ifconfig lo up; ifconfig eth0 10.0.2.15; } 2>/dev/null
mount -t cgroup2 -o nsdelegate cgroup /sys/fs/cgroup
cd /sys/fs/cgroup
mkdir -p user/terminal
echo '+memory +pids' >cgroup.subtree_control
echo '+memory +pids' >user/cgroup.subtree_control
chown -R 1000:1000 user /home/tester
echo $$ >user/terminal/cgroup.procs
cd /home/tester
HOME=$PWD PATH=/usr/bin /usr/bin/setpriv --reuid 1000 --regid 1000 --clear-groups sh -e /script 2>&1 | cat
poweroff -f
END
chmod +x init second
chmod 755 .
find . | cpio --quiet -o -H newc -R 0:0 >"$PWD.cpio"
exec qemu-system-x86_64 -accel tcg ${NIC:+-cpu max} -m "$((768 + 6 * $(du -sm . | cut -f1)))" -nographic -nic "${NIC:-none}" -no-reboot -kernel "$1/vmlinuz" -initrd "$PWD.cpio" \
	-append 'console=ttyS0 loglevel=0 panic=-1 mitigations=off' </dev/null
