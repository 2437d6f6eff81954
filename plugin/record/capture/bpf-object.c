// SPDX-License-Identifier: LGPL-2.1
#include "record/capture/bpf-object.h"

#include <bpf/bpf.h>

#include "base/file.h"
#include "host/host.h"

/* libbpf's callback takes no argument of ours. */
static const struct sf_bpf_code *filter_being_loaded;

static sf_printf_like(2, 0) int print_libbpf(enum libbpf_print_level level, const char *fmt,
					     va_list args)
{
	return level != LIBBPF_DEBUG && getenv("SF_DEBUG_BPF") ? vfprintf(stderr, fmt, args) : 0;
}

/* The index at which sf_filter(), the only function that is not inlined, starts; or 0. */
static size_t find_placeholder(const struct bpf_insn *insns, size_t count)
{
	for (size_t i = 0; i < count; i++)
		if (insns[i].code == (BPF_JMP | BPF_CALL) && insns[i].src_reg == BPF_PSEUDO_CALL)
			return i + 1 + insns[i].imm;
	return 0;
}

static void drop_lines_after(struct bpf_prog_load_opts *opts, size_t insn)
{
	for (; opts->line_info_cnt; opts->line_info_cnt--) {
		size_t last = (size_t)(opts->line_info_cnt - 1) * opts->line_info_rec_size;
		const struct bpf_line_info *line =
			(const void *)((const char *)opts->line_info + last);

		if (line->insn_off <= insn)
			break;
	}
}

/* libbpf calls this after it has relocated the program and appended the placeholder to it. */
static int splice_filter(struct bpf_program *program, struct bpf_prog_load_opts *opts, long cookie)
{
	const struct bpf_insn *old = bpf_program__insns(program);
	size_t start = find_placeholder(old, bpf_program__insn_cnt(program));
	const struct sf_bpf_code *filter = filter_being_loaded;
	sf_cleanup(free) struct bpf_insn *insns = NULL;

	if (!start || !filter)
		return 0;
	insns = sf_alloc(start + filter->count, sizeof(*insns));
	memcpy(insns, old, start * sizeof(*insns));
	memcpy(insns + start, filter->insns, filter->count * sizeof(*insns));
	drop_lines_after(opts, start);
	return bpf_program__set_insns(program, insns, start + filter->count);
}

static void set_up_libbpf(void)
{
	LIBBPF_OPTS(libbpf_prog_handler_opts, opts, .prog_prepare_load_fn = splice_filter);
	static bool done;

	if (done)
		return;
	done = true;
	libbpf_set_print(print_libbpf);
	libbpf_register_prog_handler("sf_perf_event", BPF_PROG_TYPE_PERF_EVENT, 0, &opts);
	libbpf_register_prog_handler("sf_raw_tp", BPF_PROG_TYPE_RAW_TRACEPOINT, 0, &opts);
	libbpf_register_prog_handler("sf_kprobe", BPF_PROG_TYPE_KPROBE, 0, &opts);
	libbpf_register_prog_handler("sf_fentry", BPF_PROG_TYPE_TRACING, BPF_TRACE_FENTRY, &opts);
}

static int fail(struct sf_error *err, int code, const char *action)
{
	return sf_fail(
		err, code, "cannot %s a BPF program: %s; %s", action, strerror(-code),
		code == -EPERM ?
			"it needs root, or CAP_BPF and CAP_PERFMON, and before Linux 5.11 a large ulimit -l" :
			"set SF_DEBUG_BPF=1 to see the kernel's reason");
}

int sf_bpf_open(struct sf_bpf *bpf, const char *start, const char *end, const void *config,
		size_t config_size, struct sf_error *err)
{
	/*
	 * Without btf_custom_path, libbpf searches every module's BTF for the types of other
	 * architectures, which needs CAP_SYS_ADMIN.
	 */
	LIBBPF_OPTS(bpf_object_open_opts, opts, .object_name = "sf",
		    .btf_custom_path = SF_KERNEL_BTF);
	int ret = 0;

	set_up_libbpf();
	bpf->object = bpf_object__open_mem(start, end - start, &opts);
	if (!bpf->object)
		return fail(err, -errno, "open");
	if (config)
		ret = bpf_map__set_initial_value(sf_bpf_map(bpf, ".rodata"), config, config_size);
	return ret ? fail(err, ret, "configure") : 0;
}

int sf_bpf_load(struct sf_bpf *bpf, const struct sf_bpf_code *filter, struct sf_error *err)
{
	int ret;

	filter_being_loaded = filter;
	ret = bpf_object__load(bpf->object);
	filter_being_loaded = NULL;
	return ret ? fail(err, ret, "load") : 0;
}

static int keep_link(struct sf_bpf *bpf, struct bpf_link *link, struct sf_error *err)
{
	if (!link)
		return fail(err, -errno, "attach");
	*sf_vec_add(&bpf->links) = link;
	return 0;
}

int sf_bpf_attach(struct sf_bpf *bpf, const char *program, struct sf_error *err)
{
	return keep_link(bpf, bpf_program__attach(sf_bpf_program(bpf, program)), err);
}

int sf_bpf_attach_to(struct sf_bpf *bpf, const char *program, const char *hook,
		     struct sf_error *err)
{
	const struct bpf_program *found = sf_bpf_program(bpf, program);

	switch (bpf_program__type(found)) {
	case BPF_PROG_TYPE_KPROBE:
		return keep_link(bpf, bpf_program__attach_kprobe(found, false, hook), err);
	case BPF_PROG_TYPE_RAW_TRACEPOINT:
		return keep_link(bpf, bpf_program__attach_raw_tracepoint(found, hook), err);
	default:
		return keep_link(bpf, bpf_program__attach_trace(found), err);
	}
}

void sf_bpf_detach(struct sf_bpf *bpf)
{
	while (bpf->links.count)
		bpf_link__destroy(bpf->links.at[--bpf->links.count]);
}

int sf_bpf_iterate(struct sf_bpf *bpf, const char *program, char **data, size_t *len,
		   struct sf_error *err)
{
	struct bpf_link *link = bpf_program__attach_iter(sf_bpf_program(bpf, program), NULL);
	sf_cleanup(close) int fd = link ? bpf_iter_create(bpf_link__fd(link)) : -1;
	int ret = fd < 0 ? -errno : sf_read_fd(fd, SIZE_MAX, data, len);

	bpf_link__destroy(link);
	return ret ? fail(err, ret, "run") : 0;
}

void sf_bpf_release(struct sf_bpf *bpf)
{
	sf_bpf_detach(bpf);
	free(bpf->links.at);
	bpf_object__close(bpf->object);
	*bpf = (struct sf_bpf){ 0 };
}
