#!/bin/sh
# Stands in for git, git-lfs, gh and glab in the sandbox. A git that only reads needs no broker.

name=${0##*/}
case $name in
git | git-lfs | gh | glab) ;;
git-*) set -- "${name#git-}" "$@" && name=git ;;
*) name=git ;;
esac

only_reads() {
    while :; do
        case $1 in
        -C | -c) [ $# -gt 1 ] && shift 2 || return ;;
        -P | --no-pager | --no-optional-locks | --literal-pathspecs | --git-dir=* | --work-tree=*) shift ;;
        *) break ;;
        esac
    done
    case " $* " in *" --output"*) return 1 ;; esac
    case $1 in
    --exec-path | --version | blame | cat-file | check-attr | check-ignore | describe | diff | diff-files | \
        diff-index | diff-tree | for-each-ref | grep | log | ls-files | ls-tree | merge-base | name-rev | \
        rev-list | rev-parse | shortlog | show | show-ref | status | upload-pack | var | version) ;;
    *) return 1 ;;
    esac
}

if [ "$name" = git ] && only_reads "$@"; then
    exec /dev/bosun/real/bin/git "$@"
fi
exec /dev/bosun/python -IS /dev/bosun/shim.py "$name" "$@"
