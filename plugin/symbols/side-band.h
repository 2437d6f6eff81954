/* SPDX-License-Identifier: LGPL-2.1 */
/* The perf records that tell of tasks and mappings. */
#ifndef SF_SYMBOLS_SIDE_BAND_H
#define SF_SYMBOLS_SIDE_BAND_H

#include "perf/parse.h"
#include "symbols/machine.h"

/* False unless @raw is a whole MMAP or MMAP2 of the host. @map's path is borrowed from it. */
bool sf_perf_parse_mmap(struct sf_perf_record *raw, struct sf_mmap *map);

/* Tells @machine of an MMAP, MMAP2, COMM, FORK, EXIT, CGROUP or KSYMBOL; ignores other types. */
int sf_perf_side_band(struct sf_perf_record *raw, struct sf_machine *machine, struct sf_error *err);

#endif
