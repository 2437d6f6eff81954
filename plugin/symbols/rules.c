// SPDX-License-Identifier: LGPL-2.1
#include "symbols/rules.h"

#include "symbols/debug-info.h"

/* The code at a file's entry point is no longer than this. */
#define ENTRY_SIZE 64

const struct sf_rule sf_maybe_frameless;
static const struct sf_rule outermost = { .known = true, .outermost = true };

/* Go begins a stack with these, and its tables do not say so. It may add ".abi0" to a name. */
static const char *const go_starts[] = {
	"runtime.goexit", "runtime.mstart", "runtime.rt0_go", "runtime.mcall", "runtime.clone",
};

static const char *const c_starts[] = {
	"main",
	"_start",
	"_dl_start_user",
	"__libc_start_call_main",
	"__libc_start_main",
	"start_thread",
	"clone",
	"__clone",
	"clone3",
	"__clone3",
};

static bool is_among(const struct sf_frame *frame, const char *const *names, size_t count)
{
	const char *text = frame->sym ? frame->sym->text : "";

	for (size_t i = 0; i < count; i++) {
		size_t len = *text == *names[i] ? strlen(names[i]) : 0;

		if (len && !strncmp(text, names[i], len) &&
		    (!text[len] || text[len] == '@' || !strcmp(text + len, ".abi0")))
			return true;
	}
	return false;
}

bool sf_frame_is_at_start(const struct sf_frame *frame)
{
	return is_among(frame, c_starts, ARRAY_SIZE(c_starts)) ||
	       is_among(frame, go_starts, ARRAY_SIZE(go_starts));
}

/*
 * For code without call frame information. @offset is that of the frame in @binary, if it has one.
 */
static const struct sf_rule *guess(const struct sf_arch *arch, const struct sf_binary *binary,
				   u64 offset, const struct sf_frame *frame, bool after_call)
{
	const char *name = frame->sym ? frame->sym->text : "";

	/* The dynamic loader's entry point. */
	if (!strcmp(name, "_start") || !strcmp(name, "_dl_start_user"))
		return &outermost;
	if (!*name || after_call)
		return &sf_no_rule;
	/* A stub of the PLT leaves the stack as it found it. */
	if (!frame->offset || strstr(name, "@plt"))
		return arch->at_entry;
	if (binary && arch->sets_frame_pointer && offset < binary->size &&
	    frame->offset <= offset &&
	    !arch->sets_frame_pointer(binary->bytes + offset - frame->offset, frame->offset))
		return &sf_maybe_frameless;
	return &sf_no_rule;
}

const struct sf_rule *sf_rule_find(struct sf_dsos *dsos, const struct sf_process *process,
				   const struct sf_arch *arch, const struct sf_frame *frame,
				   bool after_call)
{
	const struct sf_mapping *mapping = sf_process_code_at(process, frame->ip);
	const struct sf_binary *binary;
	const struct sf_rule *rule;
	u64 offset, address;

	if (!mapping)
		return NULL;
	if (is_among(frame, go_starts, ARRAY_SIZE(go_starts)))
		return &outermost;
	binary = sf_dso_open(dsos, mapping, process->pid);
	offset = sf_mapping_offset(mapping, frame->ip);
	if (!binary || !binary->bytes || !sf_binary_address(binary, offset - after_call, &address))
		return guess(arch, NULL, 0, frame, after_call);
	rule = sf_dso_rule(dsos, mapping->dso, address, arch);
	/* A handler returns to the first byte of this code, so the rule may be a neighbour's. */
	if (!rule->signal && arch->signal_frame && offset < binary->size &&
	    arch->calls_sigreturn(binary->bytes + offset, binary->size - offset))
		return arch->signal_frame;
	if (rule->known)
		return rule;
	if (!frame->sym && binary->header.e_entry && address - binary->header.e_entry < ENTRY_SIZE)
		return &outermost;
	return guess(arch, binary, offset, frame, after_call);
}
