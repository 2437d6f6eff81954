/* SPDX-License-Identifier: LGPL-2.1 */
/* The BPF objects that are built into the subcommand. */
#ifndef SF_CAPTURE_OBJECTS_H
#define SF_CAPTURE_OBJECTS_H

#include "messages.h"
#include "record/capture/bpf-object.h"

int sf_bpf_open_sample(struct sf_bpf *bpf, const struct sf_sample_config *config,
		       struct sf_error *err);
int sf_bpf_open_probe(struct sf_bpf *bpf, const struct sf_sample_config *config,
		      struct sf_error *err);
int sf_bpf_open_mappings(struct sf_bpf *bpf, const struct sf_mappings_config *config,
			 struct sf_error *err);
int sf_bpf_open_follow(struct sf_bpf *bpf, const struct sf_follow_config *config,
		       struct sf_error *err);
int sf_bpf_open_offcpu(struct sf_bpf *bpf, const struct sf_offcpu_config *config,
		       struct sf_error *err);

#endif
