/* SPDX-License-Identifier: LGPL-2.1 */
/* Loads and attaches the programs of a probe or a span. Their links end with the recorder. */
#ifndef SF_CAPTURE_PROBES_H
#define SF_CAPTURE_PROBES_H

#include "record/capture/sampler.h"

/* For a span, sampler->bpf becomes the object with the iterator. */
int sf_probes_attach(struct sf_sampler *sampler, int members_fd, struct sf_error *err);

#endif
