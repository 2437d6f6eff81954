/* SPDX-License-Identifier: LGPL-2.1 */
/* Mends what a PMU's driver gets wrong in a sample, or leaves out. */
#ifndef SF_PERF_QUIRKS_H
#define SF_PERF_QUIRKS_H

#include "model/session.h"

/* The enum sf_quirk of an event, on the CPU @cpuid under the kernel @release. Both may be NULL. */
u8 sf_perf_quirks(const char *cpuid, const char *release, bool ibs_op);

/* For a sample whose event has quirks. It leaves data_src to be decoded. */
void sf_perf_mend(struct sf_record *record);

#endif
