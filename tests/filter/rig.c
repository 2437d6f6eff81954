// SPDX-License-Identifier: LGPL-2.1
#include "filter/rig.h"

#include <bpf/bpf.h>

#include "base/embed.h"
#include "model/formats.h"

SF_EMBED(verdict_object, SF_BUILD_DIR "/tests/filter/verdict.bpf.o");

static const char format[] =
	"name: probe\nID: 7\nformat:\n"
	"\tfield:unsigned short common_type;\toffset:0;\tsize:2;\tsigned:0;\n"
	"\tfield:unsigned char common_flags;\toffset:2;\tsize:1;\tsigned:0;\n"
	"\tfield:unsigned char common_preempt_count;\toffset:3;\tsize:1;\tsigned:0;\n"
	"\tfield:int common_pid;\toffset:4;\tsize:4;\tsigned:1;\n\n"
	"\tfield:int code;\toffset:8;\tsize:4;\tsigned:1;\n"
	"\tfield:int errno;\toffset:12;\tsize:4;\tsigned:1;\n"
	"\tfield:char comm[16];\toffset:16;\tsize:16;\tsigned:0;\n"
	"\tfield:__data_loc char[] path;\toffset:32;\tsize:4;\tsigned:0;\n"
	"\tfield:__rel_loc char[] relative;\toffset:36;\tsize:4;\tsigned:0;\n"
	"\tfield:u64 size;\toffset:40;\tsize:8;\tsigned:0;\n"
	"\tfield:__u8 address[4];\toffset:48;\tsize:4;\tsigned:0;\n\n"
	"print fmt: \"%d\", REC->code\n";

int rig_start(void **state)
{
	struct rig *rig = *state = sf_new(struct rig);

	rig->session.origin.big_endian = __BYTE_ORDER__ == __ORDER_BIG_ENDIAN__;
	rig->session.origin.long_size = 8;
	rig->event = sf_session_add_event(&rig->session, "test:probe", SF_KIND_SAMPLE);
	rig->event->fields = UINT64_MAX;
	return sf_session_add_format(&rig->session, "test", format, strlen(format),
				     &rig->event->tracepoint, &rig->err);
}

static void drop_filter(struct rig *rig)
{
	sf_bpf_release(&rig->bpf);
	sf_bound_filter_free(sf_take(rig->bound));
	sf_filter_free(sf_take(rig->filter));
}

int rig_stop(void **state)
{
	struct rig *rig = *state;

	drop_filter(rig);
	sf_session_release(&rig->session);
	free(rig);
	return 0;
}

bool rig_try(struct rig *rig, const char *text, enum sf_bind_mode mode)
{
	drop_filter(rig);
	return !sf_filter_parse(&rig->filter, text, &rig->err) &&
	       !sf_filter_bind(rig->filter, rig->event, mode, &rig->bound, &rig->err);
}

void rig_bind(struct rig *rig, const char *text)
{
	if (!rig_try(rig, text, SF_BIND_FILE))
		fail_msg("%s", rig->err.text);
}

void rig_load(struct rig *rig, u64 available)
{
	struct sf_bpf_code code;
	int ret;

	if (geteuid())
		skip_because("needs root");
	sf_bpf_release(&rig->bpf);
	sf_bound_filter_compile(rig->bound, available, &code);
	rig->reads = code.reads;
	ret = sf_bpf_open(&rig->bpf, verdict_object, verdict_object_end, NULL, 0, &rig->err) ?:
		      sf_bpf_load(&rig->bpf, &code, &rig->err);
	free(code.insns);
	if (ret)
		fail_msg("%.200s: %s", sf_bound_filter_text(rig->bound), rig->err.text);
}

unsigned int rig_run(struct rig *rig, struct sf_values *values)
{
	int map = bpf_map__fd(sf_bpf_map(&rig->bpf, "sample"));
	int program = bpf_program__fd(sf_bpf_program(&rig->bpf, "verdict"));
	LIBBPF_OPTS(bpf_test_run_opts, run);
	u32 key = 0;

	assert_int_equal(bpf_map_update_elem(map, &key, values, BPF_ANY), 0);
	assert_int_equal(bpf_prog_test_run_opts(program, &run), 0);
	assert_int_equal(bpf_map_lookup_elem(map, &key, values), 0);
	return run.retval;
}
