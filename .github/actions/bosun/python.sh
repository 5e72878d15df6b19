# Runs one of the action's scripts. The job's later steps keep their own Python.
#
# On some self-hosted runners, setup-python's build finds its library only through LD_LIBRARY_PATH. That is
# set only where it is needed, since the project's commands inherit it.
if ! "$PYTHON" -E -s -c 'import ssl, venv' 2>/dev/null; then
  export LD_LIBRARY_PATH="${PYTHON%/bin/*}/lib${LD_LIBRARY_PATH:+:$LD_LIBRARY_PATH}"
fi
exec "$PYTHON" -E -s "$GITHUB_ACTION_PATH/$1"
