// SPDX-License-Identifier: LGPL-2.1
#include "record/capture/bpf-object.h"

#include <bpf/bpf.h>
#include <bpf/btf.h>

#include "base/file.h"
#include "host/host.h"

/* libbpf's callback takes no argument of ours. */
static struct {
	const struct bpf_object *object;
	const struct sf_bpf_code *filter;
} loading;

/* The instructions of the function sf_filter(), and by how many the real filter is longer. */
struct placeholder {
	u32 start;
	u32 end;
	s32 growth;
};

static sf_printf_like(2, 0) int print_libbpf(enum libbpf_print_level level, const char *fmt,
					     va_list args)
{
	return level != LIBBPF_DEBUG && getenv("SF_DEBUG_BPF") ? vfprintf(stderr, fmt, args) : 0;
}

/* A record of func_info or of line_info starts with its instruction's index. */
static u32 *info_at(const void *records, u32 size, u32 index)
{
	return (u32 *)((char *)records + (size_t)index * size);
}

static struct placeholder find_placeholder(const struct bpf_prog_load_opts *opts, u32 nr_insns)
{
	const struct btf *btf = bpf_object__btf(loading.object);
	struct placeholder found = { 0, nr_insns };

	for (u32 i = 0; i < opts->func_info_cnt && found.end == nr_insns; i++) {
		const struct bpf_func_info *function =
			(const void *)info_at(opts->func_info, opts->func_info_rec_size, i);
		const struct btf_type *type = btf__type_by_id(btf, function->type_id);

		if (found.start)
			found.end = function->insn_off;
		else if (!strcmp(btf__name_by_offset(btf, type->name_off), "sf_filter"))
			found.start = function->insn_off;
	}
	found.growth = (s32)(loading.filter->count - (found.end - found.start));
	return found;
}

static u32 moved(const struct placeholder *placeholder, u32 index)
{
	return index < placeholder->end ? index : index + placeholder->growth;
}

/* Drops the records within the placeholder, but for its first. Returns how many are left. */
static u32 move_info(const struct placeholder *placeholder, const void *records, u32 size,
		     u32 count)
{
	u32 left = 0;

	for (u32 i = 0; i < count; i++) {
		u32 *index = info_at(records, size, i);

		if (*index > placeholder->start && *index < placeholder->end)
			continue;
		*index = moved(placeholder, *index);
		memmove(info_at(records, size, left++), index, size);
	}
	return left;
}

/* libbpf calls this after it has relocated the program and appended the functions that it calls. */
static int splice_filter(struct bpf_program *program, struct bpf_prog_load_opts *opts, long cookie)
{
	const struct bpf_insn *old = bpf_program__insns(program);
	const struct sf_bpf_code *filter = loading.filter;
	sf_cleanup(free) struct bpf_insn *insns = NULL;
	u32 count = bpf_program__insn_cnt(program);
	struct placeholder placeholder;

	if (!filter)
		return 0;
	placeholder = find_placeholder(opts, count);
	if (!placeholder.start)
		return -ENOEXEC;
	insns = sf_alloc(count + filter->count, sizeof(*insns));
	for (u32 i = 0; i < count; i++) {
		u32 at = moved(&placeholder, i);

		if (i >= placeholder.start && i < placeholder.end)
			continue;
		insns[at] = old[i];
		if (old[i].code == (BPF_JMP | BPF_CALL) && old[i].src_reg == BPF_PSEUDO_CALL)
			insns[at].imm = (s32)(moved(&placeholder, i + 1 + old[i].imm) - at - 1);
	}
	memcpy(insns + placeholder.start, filter->insns, filter->count * sizeof(*insns));
	move_info(&placeholder, opts->func_info, opts->func_info_rec_size, opts->func_info_cnt);
	opts->line_info_cnt = move_info(&placeholder, opts->line_info, opts->line_info_rec_size,
					opts->line_info_cnt);
	return bpf_program__set_insns(program, insns, moved(&placeholder, count));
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
	libbpf_register_prog_handler("sf_tracepoint", BPF_PROG_TYPE_TRACEPOINT, 0, &opts);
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

	loading.object = bpf->object;
	loading.filter = filter;
	ret = bpf_object__load(bpf->object);
	loading.filter = NULL;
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
