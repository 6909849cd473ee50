#!/bin/sh
# Process 1 of a Linux guest. /lab/settings sets:
#   ROLE     head or node
#   ADDRESS  with its prefix length
#   PKEY     of the partition that carries it, such as 0xffff
#   MODE     datagram or connected
#   LINK     infiniband, or ethernet, for which these replace the two above:
#            MTU; VLAN, a number or empty; BOND, not empty for LACP
#   MODULES  to load, in order; by default the drivers of every kind of card
#   RUN      a node's command, after which it powers off; without one it starts a shell
ROLE=node ADDRESS=192.0.2.2/24 PKEY=0xffff MODE=datagram RUN='' LINK=infiniband MTU=1500 VLAN='' BOND=''
read -r MODULES </lib/modules/all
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
	for module in $MODULES; do
		/lab/load_module.sh "$module" || fail "cannot load $module"
	done
}

start_infiniband() {
	[ -d /sys/class/net/ib0 ] || fail "the driver did not start the card"
	[ "$ROLE" = head ] && /lab/service.sh opensm start
	# IPoIB backs off for seconds if it starts before the port.
	await "a subnet manager" grep -q ACTIVE /sys/class/infiniband/*/ports/1/state
	# OpenSM only logs a line that it cannot read, and goes on without that partition.
	if [ "$ROLE" = head ] && errors=$(grep -m 2 'PARSE ERROR' /run/opensm.log); then
		fail "OpenSM cannot read its partitions: $errors"
	fi
	INTERFACE=ib0
	if [ "$PKEY" != 0xffff ]; then
		echo "$PKEY" >/sys/class/net/ib0/create_child
		INTERFACE=ib0.${PKEY#0x}
	fi
	echo "$MODE" >"/sys/class/net/$INTERFACE/mode"
	[ "$MODE" = connected ] && ip link set "$INTERFACE" mtu 65520
}

start_ethernet() {
	INTERFACE=eth0
	[ -d /sys/class/net/eth0 ] || fail "the driver did not start the card"
	if [ -n "$BOND" ]; then
		/lab/load_module.sh bonding mode=802.3ad lacp_rate=fast miimon=100 ||
			fail "cannot load bonding"
		ip link set bond0 up
		echo +eth0 >/sys/class/net/bond0/bonding/slaves
		INTERFACE=bond0
	fi
	ip link set "$INTERFACE" mtu "$MTU" up
	if [ -n "$VLAN" ]; then
		/lab/load_module.sh 8021q || fail "cannot load 8021q"
		ip link add link "$INTERFACE" name "$INTERFACE.$VLAN" type vlan id "$VLAN"
		INTERFACE=$INTERFACE.$VLAN
	fi
}

configure_interface() {
	ip link set lo up
	ip address add "$ADDRESS" broadcast + dev "$INTERFACE"
	ip link set "$INTERFACE" up
	export INTERFACE
}

# answer NUMBER COMMAND: the command comes in Base64. The answer is one line: the number, the exit
# status and the output in Base64.
answer() {
	echo "$2" | base64 -d >"/run/command$1"
	sh "/run/command$1" >"/run/output$1" 2>&1 </dev/null
	echo "$1 $? $(base64 -w 0 "/run/output$1")" >"/run/answer$1"
	until mkdir /run/answering 2>/dev/null; do sleep 0.1; done
	cat "/run/answer$1"
	rmdir /run/answering
}

# BusyBox's read loses the start of a line if a child ends meanwhile, so the loop runs in a shell
# that has none: not process 1, and not the parent of the commands.
serve_commands() (
	stty raw -echo
	echo ready
	while read -r number command; do
		(answer "$number" "$command" &)
	done
)

load_drivers
if [ "$LINK" = ethernet ]; then start_ethernet; else start_infiniband; fi
configure_interface
await "the link or the broadcast group of $INTERFACE" has_carrier
if [ "$ROLE" = head ]; then
	serve_commands </dev/ttyS1 >/dev/ttyS1
	fail "the command line closed"
fi
echo "node: $INTERFACE is up"
if [ -n "$RUN" ]; then
	sh -c "$RUN"
	echo "node: the command ended with status $?"
else
	setsid cttyhack sh
fi
poweroff -f
