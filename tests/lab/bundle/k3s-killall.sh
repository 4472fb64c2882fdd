#!/bin/sh
# The stand-in for the script that K3s's installer writes. Like that, it knows nothing of Cilium or of config.yaml.
[ "$(cat /run/systemd/container 2>/dev/null)" = lab ] || { echo "runs only on a node of the lab" >&2; exit 1; }

data=${K3S_DATA_DIR:-/var/lib/rancher/k3s}
echo "$data" >>/var/log/killall.log

family() {
    echo "$1"
    for child in $(pgrep -P "$1"); do family "$child"; done
}

for unit in /etc/systemd/system/k3s*.service; do systemctl stop "${unit##*/}"; done

victims=$(for shim in $(pgrep -f "^$data/data/[^/]*/bin/containerd-shim"); do family "$shim"; done)
[ -z "$victims" ] || kill -9 $victims

for prefix in /run/k3s /var/lib/kubelet/pods /var/lib/kubelet/plugins /run/netns/cni-; do
    for point in $(awk -v prefix=$prefix 'index($2, prefix) == 1 { print $2 }' /proc/self/mounts | sort -r); do
        umount -f "$point" && rm -rf "$point"
    done
done

for link in $(ls /sys/class/net/cni0/brif 2>/dev/null) cni0 flannel.1 kube-ipvs0; do
    ip link delete "$link" 2>/dev/null
done

rm -rf /var/lib/cni
for tables in iptables ip6tables; do
    "$tables-save" | grep -vE 'KUBE-|CNI-|flannel' | "$tables-restore"
done
