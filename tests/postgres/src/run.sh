#!/bin/sh
# run.sh BIN ADDRESS PORT PASSWORD: a throwaway PostgreSQL on loopback that takes only TLS.
#
# Prints its directory once it answers. Then it takes `stop` and `start` on stdin, a line each, and
# echoes each when done. When stdin closes, it stops and leaves nothing behind.
set -eu
bin=$1 address=$2 port=$3 password=$4
dir=$(mktemp -d /tmp/cm-postgres.XXXXXX)
cd "$dir"
control() {
    "$bin/pg_ctl" --pgdata=data --log=log --timeout=120 --silent "$@" >&2 </dev/null
}
trap 'control stop --mode=immediate 2>/dev/null || :; rm -rf "$dir"' EXIT
trap exit HUP INT PIPE TERM

echo "$password" >password
"$bin/initdb" --pgdata=data --username=cm --pwfile=password --auth=scram-sha-256 \
    --encoding=UTF8 --no-locale --locale-provider=icu --icu-locale=en --no-sync >/dev/null
certificate() {
    openssl req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -days 2 "$@" 2>>log
}
certificate -subj /CN=ca -keyout ca.key -out ca.pem
certificate -subj /CN=postgres -keyout data/server.key -out data/server.crt -CA ca.pem -CAkey ca.key \
    -addext basicConstraints=CA:FALSE -addext "subjectAltName=IP:$address"
# Passwords are not checked with SCRAM, which takes a debug build seconds on a busy machine.
echo 'hostssl all all 127.0.0.0/8 password' >data/pg_hba.conf
# Without fsync a commit still outlives a crash of PostgreSQL, if not of the machine.
cat >>data/postgresql.conf <<END
listen_addresses = '$address'
port = $port
unix_socket_directories = ''
ssl = on
fsync = off
max_connections = 400
shared_buffers = 32MB
END
control start
echo "$dir"

while read -r order; do
    case $order in
    stop) control stop --mode=immediate ;;
    start) control start ;;
    esac
    echo "$order"
done
