# The first process of a host: assembles its file system and hands over to systemd.
image=$1 folder=$2 console=$3 name=$4
shift 4
root=$folder/root

# Volatile: otherwise every sync in a host would flush the machine's whole disk.
mount -t overlay -o "lowerdir=$folder/seed:$image,upperdir=$folder/upper,workdir=$folder/work,userxattr,volatile" \
  overlay "$root"
# An overlay cannot hold the upper layers of containers' overlays.
for store in containerd kubelet; do mount --mkdir --bind "$folder/$store" "$root/var/lib/$store"; done
mount --rbind "$folder/mnt" "$root/mnt"
mount -t proc proc "$root/proc"
mount -t sysfs sysfs "$root/sys"
mount -t cgroup2 cgroup2 "$root/sys/fs/cgroup"

mount -t tmpfs -o mode=755 tmpfs "$root/dev"
cd "$root/dev"
touch console null zero full random urandom tty
for device in null zero full random urandom tty; do mount --bind /dev/$device $device; done
mount --bind "$console" console
mount --mkdir -t devpts -o newinstance,ptmxmode=666,mode=620,gid=5 devpts pts
ln -s pts/ptmx ptmx

hostname "$name"
cd "$root"
pivot_root . media
umount --lazy /media
mount --make-rshared /
exec env -i container=lab "$@" /lib/systemd/systemd
