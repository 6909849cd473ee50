#!/bin/sh
# On the Linux head: service.sh opensm|opensm2|dnsmasq|nginx|nfs|srp start|stop|restart [ARGUMENT...]
# Each server logs to /run/NAME.log, or to the kernel's log if it runs there. opensm2 is a second
# OpenSM, for the head's other port.
name=$1 action=$2
shift 2

stop() {
	case $name in nfs | srp)
		"/lab/$name.sh" stop
		return
		;;
	esac
	read -r pid 2>/dev/null <"/run/$name.id" || return 0
	kill -KILL "$pid"
	rm "/run/$name.id"
	for _ in $(seq 100); do
		[ -e "/proc/$pid/fd/0" ] || return 0
		sleep 0.1
	done
	return 1
}

# listening PROTOCOL PORT: waits for the server, for a minute at most.
listening() {
	for _ in $(seq 600); do
		grep -q "^ *[0-9]*: [0-9A-F]*:$(printf %04X "$2") " "/proc/net/$1" && return
		[ -e "/proc/$!/fd/0" ] || break
		sleep 0.1
	done
	cat "/run/$name.log"
	return 1
}

launch() {
	"$@" >>"/run/$name.log" 2>&1 </dev/null &
	echo $! >"/run/$name.id"
}

start() {
	case $name in
	opensm | opensm2)
		export OSM_TMP_DIR=/run OSM_CACHE_DIR=/run
		launch opensm --config /lab/opensm.conf "$@"
		;;
	dnsmasq)
		launch dnsmasq --no-daemon --conf-file=/lab/dnsmasq.conf "$@"
		listening udp 69
		;;
	nginx)
		launch nginx -e stderr -p /run -c /lab/nginx.conf "$@"
		listening tcp 80
		;;
	rpcbind)
		launch rpcbind -f "$@"
		listening tcp 111
		;;
	mountd)
		launch rpc.mountd --foreground --log-auth --port 20048 "$@"
		listening tcp 20048
		;;
	nfs | srp) "/lab/$name.sh" start "$@" ;;
	esac
}

case $action in
start) start "$@" ;;
stop) stop ;;
restart) stop && start "$@" ;;
*) exit 2 ;;
esac
