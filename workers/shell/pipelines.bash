# Read by bash before a command, through BASH_ENV. It reports each pipeline in which a stage failed, and
# changes nothing that the command does, as pipefail would.
#
# The DEBUG trap runs before each simple command, and sees the exit codes of the pipeline before that.
# RETURN and EXIT see those of a last pipeline.
# A report is one line: the codes, then as many of the latest commands, all separated by tabs.

__bosun_first=$_ __bosun_latest=() __bosun_level=$BASH_SUBSHELL __bosun_room=200

__bosun_watch() {
    # The last argument is $_, which would otherwise be lost.
    local IFS=' ' command=${BASH_COMMAND:0:200} stages=$(($# - 1))
    if ((stages > 1 && __bosun_room > 0)) && [[ ${*:1:stages} == *[1-9]* ]]; then
        local codes=${*:1:stages} first=$((${#__bosun_latest[@]} - stages))
        IFS=$'\t'
        printf '%s\t%s\n' "$codes" "${__bosun_latest[*]:first > 0 ? first : 0}" >&"$__bosun_fd" || :
        __bosun_room=$((__bosun_room - 1))
    fi
    __bosun_latest=("${__bosun_latest[@]:${#__bosun_latest[@]} > 15}" "${command//[$'\t\n']/ }")
    if ((BASH_SUBSHELL != __bosun_level)); then # A subshell does not inherit the EXIT trap.
        __bosun_level=$BASH_SUBSHELL
        trap "$__bosun_trap" EXIT
    fi
}

__bosun_fd=$BOSUN_PIPELINES_FD
__bosun_trap='{ __bosun_watch "${PIPESTATUS[@]}" "$_"; } 2>/dev/null' # Quiet under set -x.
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
