# Turns fresh namespaces into the router, with the image as its read-only root, and then holds them open.
image=$1 state=$2 cache=$3
root=$state/router/root

mount -t overlay -o "lowerdir=$state/router/layer:$image,userxattr" overlay "$root"
for folder in /dev /proc /sys; do mount --rbind $folder "$root$folder"; done
for folder in /run /tmp /var/tmp; do mount -t tmpfs tmpfs "$root$folder"; done
mkdir -p "$root$state" "$root/run/cache"
mount --bind "$state" "$root$state"
mount --bind "$cache" "$root/run/cache"
cd "$root"
pivot_root . mnt
umount --lazy /mnt
# A volume that is mounted here later must show in a host that is already running.
mount --make-shared "$state"

# A new network namespace starts with the machine's values.
sysctl -qw net.ipv4.ip_forward=1 net.ipv4.conf.all.rp_filter=0 net.ipv4.conf.default.rp_filter=0
echo ready
exec sleep infinity
