# Read by bash before a command, through BASH_ENV. It reports each pipeline in which a stage failed, and
# changes nothing that the command does, as pipefail would.
#
# The DEBUG trap runs before each simple command, and sees the exit codes of the pipeline before that.
# RETURN and EXIT see those of a last pipeline.
# A report is one line: the codes, then as many of the latest commands, all separated by tabs.
#
# A trap costs many times what a builtin does. So after 2,000 commands without a pipeline only EXIT stays,
# and its report names no command.

__bosun_first=$_ __bosun_latest=() __bosun_level=$BASH_SUBSHELL __bosun_room=200
__bosun_count=0 __bosun_limit=2000

# bash copies a function at each call, so this one is short. The last argument is $_, which would be lost.
__bosun_watch() {
    (($# < 3 && __bosun_count < __bosun_limit && BASH_SUBSHELL == __bosun_level)) ||
        __bosun_attend "$@" || return 1
    __bosun_latest[__bosun_count++ % 16]=$BASH_COMMAND
}

__bosun_attend() {
    local IFS=' ' stages=$(($# - 1)) index command commands=
    if ((stages > 1 && __bosun_room > 0)) && [[ ${*:1:stages} == *[1-9]* ]]; then
        for ((index = __bosun_count - (stages < 16 ? stages : 16); index < __bosun_count; index++)); do
            ((index >= 0 && __bosun_limit)) || continue
            command=${__bosun_latest[index % 16]:0:200}
            commands+=$'\t'${command//[$'\t\n']/ }
        done
        printf '%s\t%s\n' "${*:1:stages}" "${commands:1}" >&"$__bosun_fd" || :
        __bosun_room=$((__bosun_room - 1))
    fi
    if ((BASH_SUBSHELL != __bosun_level)); then # A subshell does not inherit the EXIT trap.
        __bosun_level=$BASH_SUBSHELL
        trap "$__bosun_trap" EXIT
    fi
    if ((stages > 1 && __bosun_limit)); then
        __bosun_limit=$((__bosun_count + 2000))
    elif ((__bosun_count >= __bosun_limit)); then
        __bosun_limit=0 __bosun_last=${!#}
        return 1
    fi
}

__bosun_fd=$BOSUN_PIPELINES_FD
# A function cannot remove the RETURN trap. The redirection keeps it all quiet under set -x.
__bosun_trap='{ __bosun_watch "${PIPESTATUS[@]}" "$_" ||
    { trap - DEBUG RETURN; : "$__bosun_last"; }; } 2>/dev/null'
BASH_ENV=$BOSUN_BASH_ENV
unset BOSUN_PIPELINES_FD BOSUN_BASH_ENV
if [[ $BASH_ENV ]]; then
    [[ -r $BASH_ENV ]] && . "$BASH_ENV"
else
    unset BASH_ENV
fi
set -o functrace
trap "$__bosun_trap" EXIT DEBUG RETURN
: "$__bosun_first" # As $_ was.
