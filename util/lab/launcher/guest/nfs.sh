#!/bin/sh
# Linux's NFS server, for service.sh: nfs.sh stop, or nfs.sh start [rdma|tcp [ARGUMENT...]]
# The arguments are for rpc.nfsd. Exports outlast a stop.
set -e
NFS='' NETWORK=''
# shellcheck source=/dev/null
. /lab/settings
: "${NFS:?the head has no NFS server. Start the run with --nfs}"
THREADS=8

prepare() {
	/lab/load_module.sh nfsd
	mount -t nfsd nfsd /proc/fs/nfsd
	mkdir -p /var/lib/nfs/v4recovery
	touch /var/lib/nfs/etab /var/lib/nfs/rmtab
	ln -s /proc/mounts /etc/mtab
	ln -s /run /var/run
	echo _rpc:x:100:65534::/run/rpcbind:/ >>/etc/passwd
	/lab/service.sh rpcbind start
	# A tmpfs has no device number to be known by.
	echo "/srv $NETWORK(ro,fsid=1,no_subtree_check)" >/etc/exports
	exportfs -a
}

start() {
	transport=${1:-$NFS}
	[ $# = 0 ] || shift
	[ -e /proc/fs/nfsd/threads ] || prepare
	[ "$(cat /proc/fs/nfsd/threads)" = 0 ] || return 0
	case $transport in
	rdma)
		/lab/load_module.sh rpcrdma
		set -- --rdma=20049 "$@"
		;;
	tcp) ;;
	*) exit 2 ;;
	esac
	# Linux chooses this by itself only with 4 GiB of memory.
	echo 1048576 >/proc/fs/nfsd/max_block_size
	/lab/service.sh mountd start
	rpc.nfsd "$@" $THREADS
}

stop() {
	[ ! -e /proc/fs/nfsd/threads ] || rpc.nfsd 0
	/lab/service.sh mountd stop
}

"$@"
