#!/bin/sh
# In a Linux guest: load_module.sh NAME [PARAMETER...] loads a module, after those that it needs.
name=$1
shift
[ -d "/sys/module/$name" ] && exit
read -r depends <"/lib/modules/$name.depends"
for other in $depends; do
	[ -d "/sys/module/$other" ] || "$0" "$other" || exit
done
exec insmod "/lib/modules/$name.ko" "$@"
