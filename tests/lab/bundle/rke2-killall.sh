#!/bin/sh
# The stand-in's killall. Like upstream's, it has no time-outs, never reads config.yaml and always exits 0.
# The words in /etc/killall-faults give it the faults of older releases.
[ "$(id -u)" = 0 ] || { echo "must be run as root" >&2; exit 1; }
[ "$(cat /run/systemd/container 2>/dev/null)" = lab ] || { echo "runs only on a node of the lab" >&2; exit 1; }

has() { grep -qsw -- "$1" /etc/killall-faults; }

data=${RKE2_DATA_DIR:-/var/lib/rancher/rke2}
has ignores-data-dir && data=/var/lib/rancher/rke2

family() {
    echo "$1"
    for child in $(pgrep -P "$1"); do family "$child"; done
}

clear_mounts() {
    points=$(awk -v prefix="$1" 'index($2, prefix) == 1 { print $2 }' /proc/self/mounts | sort -r)
    [ -n "$points" ] || return
    if umount $points || has deletes-behind-mounts; then rm -rf --one-file-system $points; fi
}

for role in server agent; do systemctl stop "rke2-$role"; done

victims=$(for shim in $(pgrep -f "^$data/data/[^/]*/bin/containerd-shim"); do family "$shim"; done)
[ -z "$victims" ] || kill -9 $victims

has hangs && sleep infinity
has unmounts-data-dir && clear_mounts "$data"
for prefix in /run/k3s /var/lib/kubelet/pods /run/netns/cni-; do clear_mounts "$prefix"; done

for link in $(ls /sys/class/net/cni0/brif 2>/dev/null) cni0 flannel.1 vxlan.calico cilium_vxlan cilium_net kube-ipvs0; do
    ip link delete "$link" 2>/dev/null
done

rm -rf /var/lib/cni /var/log/pods /var/log/containers
for pod in etcd kube-apiserver kube-controller-manager cloud-controller-manager kube-scheduler kube-proxy; do
    has keeps-manifests || rm -f "$data/agent/pod-manifests/$pod.yaml"
done

for tables in iptables ip6tables; do
    "$tables-save" | grep -vE 'KUBE-|CNI-|cali[-:]|CILIUM_|flannel' | "$tables-restore"
done
exit 0
