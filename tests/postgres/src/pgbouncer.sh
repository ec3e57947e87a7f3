#!/bin/sh
# pgbouncer.sh HOST PORT OWN_PORT PASSWORD SETTINGS: a throwaway PgBouncer in front of the
# PostgreSQL at HOST and PORT, on the same address.
#
# Prints its directory once it answers. When stdin closes, it stops and leaves nothing behind.
set -eu
host=$1 port=$2 own_port=$3 password=$4 settings=$5
dir=$(mktemp -d /tmp/cm-pgbouncer.XXXXXX)
cd "$dir"
trap 'kill $! 2>/dev/null || :; rm -rf "$dir"' EXIT
trap exit HUP INT PIPE TERM

echo "\"cm\" \"$password\"" >users
cat >pgbouncer.ini <<END
[databases]
* = host=$host port=$port
[pgbouncer]
listen_addr = $host
listen_port = $own_port
unix_socket_dir = $dir
auth_file = users
server_tls_sslmode = require
$settings
END
PATH=$PATH:/usr/sbin pgbouncer pgbouncer.ini >log 2>&1 </dev/null &
until grep -qs 'process up' log; do
    kill -0 $! 2>/dev/null || { cat log >&2 && exit 1; }
    sleep 0.05
done
echo "$dir"
read -r _ || :
