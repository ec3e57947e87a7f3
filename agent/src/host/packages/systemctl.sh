#!/bin/sh
# Stands in for systemctl on the PATH of a package's scripts. What they ask for a service that the
# catalog manages is noted in ../held-back/UNIT instead of done. All else goes through.
# ../units lists those services, and ../hold-stops exists unless packages are being removed.
set -fu
home=${0%/*}/..
PATH=/usr/sbin:/usr/bin:/sbin:/bin
unset SYSTEMD_OFFLINE

takes_value() {
    case $1 in
        -s | --signal | --job-mode | --kill-who | --kill-whom | -t | --type | -p | --property) ;;
        *) return 1 ;;
    esac
}

verb='' units='' now='' marks='' previous=''
for word; do
    if ! takes_value "$previous"; then
        case $word in
            --user | --global | --root* | -M* | --machine* | -H* | --host*) exec systemctl "$@" ;;
            --now) now=yes ;;
            Markers=*needs-*) marks=$word ;;
            -* | *=*) ;;
            *) if [ -z "$verb" ]; then verb=$word; else units="$units $word"; fi ;;
        esac
    fi
    previous=$word
done

case $verb:$now:$marks in
    daemon-reload:*) exec systemctl "$@" ;;
    enable:yes:* | reenable:yes:* | disable:yes:* | mask:yes:*)
        for word; do
            shift
            [ "$word" = --now ] || set -- "$@" "$word"
        done
        systemctl "$@" || exit
        case $verb in *enable) verb=start ;; *) verb=stop ;; esac
        # shellcheck disable=SC2086 # a list of names
        exec "$0" "$verb" $units
        ;;
    reload:* | set-property:*needs-reload) owed=reload ;;
    start:* | *restart:* | *reload:*:* | set-property:*needs-restart) owed=restart ;;
    stop:* | kill:*) if [ -e "$home/hold-stops" ]; then owed=restart; else exec systemctl "$@"; fi ;;
    *) exec systemctl "$@" ;;
esac

# Succeeds if the catalog manages the unit, by any of its names.
hold_back() {
    for name in "$1" "$1.service" $(systemctl show --property=Names -- "$1" | cut -d= -f2-); do
        grep -qxF -- "$name" "$home/units" || continue
        # Starting what already runs would have done nothing.
        [ "$verb" = start ] && systemctl --quiet is-active -- "$name" && return
        echo "$owed" >>"$home/held-back/$name" && sync "$home/held-back/$name" "$home/held-back"
        return 0
    done
    return 1
}

held='' others=''
for word in $units; do
    case $word in
        *[*?[]*) matches=$(systemctl show --property=Id -- "$word" | cut -d= -f2-) ;;
        *) matches=$word ;;
    esac
    for unit in $matches; do
        if hold_back "$unit" 2>/dev/null; then held=yes; else others="$others $unit"; fi
    done
done
[ -n "$held" ] || exec systemctl "$@"
[ -n "$others" ] || exit 0

for word; do
    shift
    case "$units " in *" $word "*) ;; *) set -- "$@" "$word" ;; esac
done
# shellcheck disable=SC2086 # a list of names
exec systemctl "$@" $others
