// SPDX-License-Identifier: LGPL-2.1
#include "record/capture/objects.h"

#include "base/embed.h"

SF_EMBED(sample_object, SF_BUILD_DIR "/bpf/sample.bpf.o");
SF_EMBED(lean_object, SF_BUILD_DIR "/bpf/sample-lean.bpf.o");
SF_EMBED(stacks_object, SF_BUILD_DIR "/bpf/sample-stacks.bpf.o");
SF_EMBED(mappings_object, SF_BUILD_DIR "/bpf/mappings.bpf.o");
SF_EMBED(follow_object, SF_BUILD_DIR "/bpf/follow.bpf.o");
SF_EMBED(probe_object, SF_BUILD_DIR "/bpf/probe.bpf.o");
SF_EMBED(span_object, SF_BUILD_DIR "/bpf/span.bpf.o");
SF_EMBED(offcpu_object, SF_BUILD_DIR "/bpf/offcpu.bpf.o");

int sf_bpf_open_sample(struct sf_bpf *bpf, const struct sf_sample_config *config,
		       struct sf_error *err)
{
	const struct sf_code_config *code = &config->code;

	if (config->copy.sends || code->by_ip || code->by_stack || code->by_addr)
		return sf_bpf_open(bpf, stacks_object, stacks_object_end, config, sizeof(*config),
				   err);
	if (!(config->reads & ~SF_LEAN_VALUES) && !config->pid_ns && !config->user.recorder)
		return sf_bpf_open(bpf, lean_object, lean_object_end, config, sizeof(*config), err);
	return sf_bpf_open(bpf, sample_object, sample_object_end, config, sizeof(*config), err);
}

int sf_bpf_open_probe(struct sf_bpf *bpf, const struct sf_sample_config *config,
		      struct sf_error *err)
{
	if (config->probe.starts || config->probe.ends)
		return sf_bpf_open(bpf, span_object, span_object_end, config, sizeof(*config), err);
	return sf_bpf_open(bpf, probe_object, probe_object_end, config, sizeof(*config), err);
}

int sf_bpf_open_mappings(struct sf_bpf *bpf, const struct sf_mappings_config *config,
			 struct sf_error *err)
{
	return sf_bpf_open(bpf, mappings_object, mappings_object_end, config, sizeof(*config), err);
}

int sf_bpf_open_follow(struct sf_bpf *bpf, const struct sf_follow_config *config,
		       struct sf_error *err)
{
	return sf_bpf_open(bpf, follow_object, follow_object_end, config, sizeof(*config), err);
}

int sf_bpf_open_offcpu(struct sf_bpf *bpf, const struct sf_offcpu_config *config,
		       struct sf_error *err)
{
	return sf_bpf_open(bpf, offcpu_object, offcpu_object_end, config, sizeof(*config), err);
}
