# shellcheck shell=bash source=/dev/null
# SPDX-License-Identifier: LGPL-2.1
# Completion for the trace-cmd sample-filter launcher: adds the subcommand to trace-cmd's own.

. "${BASH_SOURCE[0]%/*}/trace-cmd-sample-filter"

__sample_filter_load_host() {
	local dirs dir file

	IFS=: read -ra dirs <<<"${XDG_DATA_DIRS:-/usr/local/share:/usr/share}"
	for dir in "${dirs[@]}"; do
		for file in "$dir"/bash-completion/completions/trace-cmd{.bash.distrib,,.bash}; do
			if [[ -f $file ]] && ! grep -q __sample_filter_ "$file"; then
				. "$file"
				return
			fi
		done
	done
}
__sample_filter_load_host

_trace_cmd_launcher() {
	if ((COMP_CWORD > 1)) && [[ ${COMP_WORDS[1]} == sample-filter ]]; then
		__sample_filter_complete "$1" sample-filter
		return
	fi
	declare -F _trace_cmd_complete >/dev/null && _trace_cmd_complete "$@"
	((COMP_CWORD == 1)) && [[ sample-filter == "$2"* ]] && COMPREPLY+=(sample-filter)
	return 0
}
complete -F _trace_cmd_launcher trace-cmd
