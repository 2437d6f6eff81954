# shellcheck shell=bash
# SPDX-License-Identifier: LGPL-2.1
# Completion for the subcommand. The words come from the program, so that they cannot go stale.

# Prints the first word of each indented line of a listing.
__sample_filter_names() {
	"$@" 2>/dev/null | sed -n 's/^  \([[:alnum:]][^ ]*\).*/\1/p'
}

# The arguments are the words that start the subcommand.
__sample_filter_complete() {
	local cur prev words cword verbs verb=record choices=
	_get_comp_words_by_ref -n : cur prev words cword

	verbs=$(__sample_filter_names "$@" --help)
	[[ $'\n'$verbs$'\n' == *$'\n'"${words[$#]}"$'\n'* ]] && ((cword > $#)) && verb=${words[$#]}
	case $verb,$prev,$cur in
	record,-e,* | record,--event,* | check,-e,* | check,--event,*)
		choices=$(__sample_filter_names "$@" list events)
		;;
	*,--filter,* | *,--trigger,* | report,--sort,* | report,-s,*)
		choices=$("$@" list fields | sed -n 's/^\([[:lower:]][[:alnum:]_]*\)  .*/\1/p')
		;;
	export,--format,*)
		choices=$("$@" export --help | sed -n '/^  --format FORMAT/{s///; s/,\| or / /g; p}')
		;;
	*,*,-*)
		choices=$("$@" "$verb" --help | grep -oE -- '[[ ]--?[[:alpha:]][[:alnum:]-]*' | cut -c2-)
		;;
	list,list,*)
		choices=$(__sample_filter_names "$@" list --help)
		;;
	*)
		((cword == $#)) && choices=$verbs
		;;
	esac
	# compgen would expand what it is given, and event names come from the kernel.
	mapfile -t COMPREPLY < <(compgen -W "${choices//[^[:alnum:][:space:]_.:\/-]/}" -- "$cur")
	__ltrim_colon_completions "$cur"
	[[ -n $choices ]] || _filedir
}

_trace_cmd_sample_filter() {
	__sample_filter_complete "$1"
}
complete -F _trace_cmd_sample_filter trace-cmd-sample-filter
