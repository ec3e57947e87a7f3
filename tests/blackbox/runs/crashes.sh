#!/bin/bash
# Runs in a lab node, for crashes.rs:  crashes trace|kill|fill files|unit [POINT...]
# Each round moves the node from version a to b, or back, with one run that is killed or finds the
# disk full.
set -eu
action=$1 scope=$2
shift 2

# Only calls that a run makes equally often each time can name a point.
calls=openat,openat2,fsync,renameat,renameat2,unlinkat,fchmod,fchown,mkdirat,symlinkat,flock,sendmsg
version=a unit=a
apply=(cm apply --repo "$REPO" --node test --state-dir /srv/state --facts /run/facts.json
    --detailed-exitcodes)

fail() {
    echo "at $point: $1" >&2
    tail -v /run/{first,next}.out >&2
    exit 1
}

write_facts() {
    echo "{\"version\": \"$version\", \"unit\": \"$unit\"}" >/run/facts.json
}

next_version() {
    if [ $version = a ]; then version=b; else version=a; fi
    if [ "$scope" = unit ]; then unit=$version; fi
    write_facts
    rm -r /srv/site/d /srv/state/backups/*
}

check_whole() {
    [[ $(</srv/site/conf) == [ab] && $(</srv/site/key) == [ab] ]] || fail "a small file is torn"
    [[ ! -e /srv/site/d/new || $(</srv/site/d/new) == "$version" ]] || fail "a new file is torn"
    cmp -s /srv/site/large "$REPO/modules/site/files/large-a" ||
        cmp -s /srv/site/large "$REPO/modules/site/files/large-b" || fail "the large file is torn"
    [[ -L /srv/site/link ]] || fail "the link is missing"
    [[ $(</etc/systemd/system/app.service) == *'>/run/app'* ]] || fail "the unit is torn"
}

check_next_run() {
    local status=0 found
    "${apply[@]}" >/run/next.out 2>&1 || status=$?
    [[ $status == [02] && $(</run/next.out) != *warning* ]] || fail "the next run ended with $status"
    [ "$(</run/app)" = "$unit $version" ] || fail "the service has $(</run/app)"
    [ "$(</run/pair)" = "$version$version" ] || fail "the pair has $(</run/pair)"
    [ "$(</run/index)" = $version ] || fail "the index has $(</run/index)"
    [ "$(</srv/site/key)" = $version ] || fail "the key is stale"
    [ ! -e /srv/state/owed.json ] || fail "something is still owed"
    found=$(find /srv/site /etc/systemd/system -name '*~' -o -name key ! -perm 600 -o -name d ! -perm 750)
    [ -z "$found" ] || fail "left over or wrong: $found"
}

point=start
mountpoint -q /srv || mount -t tmpfs -o size=4m,mode=755 none /srv
mkdir -p /srv/site
for version in b a; do
    write_facts
    check_next_run
done

count=0
case $action in
trace)
    next_version
    strace -o /run/trace -s 300 -e "trace=$calls" "${apply[@]}" >/run/first.out 2>&1 || [ $? = 2 ]
    # How often the agent polls a systemd job depends on how long the job takes.
    awk '/^sendmsg/ && asked { next } /RestartUnit/ { asked = 1 } /^[a-z0-9]*\(/' /run/trace
    ;;
kill)
    for point; do
        next_version
        status=0
        strace -o /dev/null -e "inject=${point%:*}:signal=KILL:when=${point#*:}" \
            "${apply[@]}" >/run/first.out 2>&1 || status=$?
        [ $status = 137 ] || fail "the run was not killed, but ended with $status"
        check_whole
        check_next_run
        count=$((count + 1))
    done
    echo "$count killed"
    ;;
fill)
    for point; do
        next_version
        cat /dev/zero >/srv/filler 2>/dev/null || truncate -s "-$((point * 4))K" /srv/filler
        "${apply[@]}" >/run/first.out 2>&1 || :
        if grep -q 'No space left on device' /run/first.out; then count=$((count + 1)); fi
        check_whole
        [ -z "$(find /srv -name '*~')" ] || fail "a staged file is left"
        rm /srv/filler
        check_next_run
    done
    echo "$count ran out of space"
    ;;
esac
