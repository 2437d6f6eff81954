/* SPDX-License-Identifier: LGPL-2.1 */
/*
 * Which file a frame's code came from, and which part of it was mapped. It is kept as a name,
 * "PGOFF,SIZE,BUILD_ID", and leaves out the address, so all runs of a program share it.
 */
#ifndef SF_MODEL_TEXT_MAP_H
#define SF_MODEL_TEXT_MAP_H

#include "model/session.h"

struct sf_text_map {
	u64 pgoff;
	u64 size;
	char build_id[41]; /* in hexadecimal; empty if unknown */
};

const struct sf_name *sf_text_map_name(struct sf_session *session, const struct sf_text_map *map);
/* False if @frame has none, or a damaged one. */
bool sf_text_map_of(const struct sf_frame *frame, struct sf_text_map *map);

#endif
