#!/bin/sh
# Process 1 of a Linux guest. /lab/settings sets:
#   ROLE     head or node
#   ADDRESS  with its prefix length
#   PKEY     of the partition that carries it, such as 0xffff
#   MODE     datagram or connected
#   RUN      a node's command, after which it powers off; without one it starts a shell
ROLE=node ADDRESS=192.0.2.2/24 PKEY=0xffff MODE=datagram RUN=
export PATH=/usr/sbin:/usr/bin:/sbin:/bin

/bin/busybox mount -t proc proc /proc
/bin/busybox --install -s
mount -t sysfs sysfs /sys
mount -t devtmpfs devtmpfs /dev
# shellcheck source=/dev/null
. /lab/settings
hostname "$ROLE"
echo
echo "$ROLE: Linux is running"

fail() {
	dmesg | tail -n 20
	echo "$ROLE: FAILED: $*"
	poweroff -f
}

# load_module NAME [PARAMETER...]
load_module() (
	name=$1
	shift
	[ -d "/sys/module/$name" ] && return
	read -r depends <"/lib/modules/$name.depends"
	for other in $depends; do
		load_module "$other" || return
	done
	insmod "/lib/modules/$name.ko" "$@"
)

# await WHAT COMMAND...: for two minutes at most.
await() {
	what=$1
	shift
	for _ in $(seq 600); do
		"$@" && return
		sleep 0.2
	done
	fail "gave up waiting for $what"
}

has_carrier() {
	read -r state <"/sys/class/net/$INTERFACE/operstate"
	[ "$state" = up ]
}

load_drivers() {
	# Tavor, Arbel and Sinai have these device ids.
	if grep -qE '0x(5a44|6278|6282|6274|5e8c)' /sys/bus/pci/devices/*/device; then
		load_module ib_mthca
	else
		load_module mlx4_ib
	fi
	for module in ib_umad ib_uverbs ib_ipoib; do
		load_module "$module" || fail "cannot load $module"
	done
	[ -d /sys/class/net/ib0 ] || fail "the driver did not start the card"
}

configure_interface() {
	INTERFACE=ib0
	if [ "$PKEY" != 0xffff ]; then
		echo "$PKEY" >/sys/class/net/ib0/create_child
		ip link set ib0 up
		INTERFACE=ib0.${PKEY#0x}
	fi
	echo "$MODE" >"/sys/class/net/$INTERFACE/mode"
	[ "$MODE" = connected ] && ip link set "$INTERFACE" mtu 65520
	ip link set lo up
	ip address add "$ADDRESS" broadcast + dev "$INTERFACE"
	ip link set "$INTERFACE" up
	export INTERFACE
}

# Runs each line from the second serial port, which is a command in Base64, in the background.
# An answer is a line too: the request's number, the exit status and the output in Base64.
serve_commands() {
	stty raw -echo
	echo ready
	while read -r number command; do
		(
			echo "$command" | base64 -d >"/run/command$number"
			sh "/run/command$number" >"/run/output$number" 2>&1 </dev/null
			echo "$number $? $(base64 -w 0 "/run/output$number")" >"/run/answer$number"
			until mkdir /run/answering 2>/dev/null; do sleep 0.1; done
			cat "/run/answer$number"
			rmdir /run/answering
		) &
	done
}

load_drivers
configure_interface
if [ "$ROLE" = head ]; then
	/lab/service.sh opensm start
	await "OpenSM to activate the head's port" has_carrier
	serve_commands </dev/ttyS1 >/dev/ttyS1
	fail "the command line closed"
fi
await "a subnet manager to activate $INTERFACE" has_carrier
echo "node: $INTERFACE is up"
if [ -n "$RUN" ]; then
	sh -c "$RUN"
	echo "node: the command ended with status $?"
else
	setsid cttyhack sh
fi
poweroff -f
