#!/bin/sh
# Linux's SRP target, for service.sh: srp.sh stop, or srp.sh start [PORT_GUID...]
# It admits those ports, or else the node's. Each virtio disk is the LUN that its serial number says.
set -e
SRP_PORT='' SRP_INITIATORS=''
# shellcheck source=/dev/null
. /lab/settings
: "${SRP_PORT:?the head has no disks. Start the run with --srp FILE}"
STORES=/sys/kernel/config/target/core/iblock_0
PORT=/sys/kernel/config/target/srpt/$SRP_PORT
GROUP=$PORT/tpgt_1

prepare() {
	for module in virtio_pci virtio_blk target_core_iblock ib_srpt; do
		/lab/load_module.sh $module
	done
	mount -t configfs configfs /sys/kernel/config
}

# add_disk SYSFS_DIRECTORY INITIATOR...
add_disk() {
	lun=lun_$(cat "$1/serial") read_only=$(cat "$1/ro")
	mkdir -p "$STORES/$lun" "$GROUP/lun/$lun"
	echo "udev_path=/dev/${1##*/},readonly=$read_only" >"$STORES/$lun/control"
	echo 1 >"$STORES/$lun/enable"
	ln -s "$STORES/$lun" "$GROUP/lun/$lun/disk"
	shift
	for initiator; do
		mkdir -p "$GROUP/acls/$initiator/$lun"
		ln -s "$GROUP/lun/$lun" "$GROUP/acls/$initiator/$lun/disk"
		echo "$read_only" >"$GROUP/acls/$initiator/$lun/write_protect"
	done
}

start() {
	[ -d /sys/kernel/config/target ] || prepare
	[ ! -d "$GROUP" ] || return 0
	# shellcheck disable=SC2086
	[ $# != 0 ] || set -- $SRP_INITIATORS
	for disk in /sys/block/vd*; do
		add_disk "$disk" "$@"
	done
	echo 1 >"$GROUP/enable"
}

stop() {
	[ -d "$GROUP" ] || return 0
	echo 0 >"$GROUP/enable"
	rm -f "$GROUP"/acls/*/lun_*/disk "$GROUP"/lun/lun_*/disk
	for directory in "$GROUP"/acls/*/lun_* "$GROUP"/acls/* "$GROUP"/lun/lun_* "$GROUP" "$PORT" \
		"$STORES"/lun_*; do
		[ ! -d "$directory" ] || rmdir "$directory"
	done
}

"$@"
