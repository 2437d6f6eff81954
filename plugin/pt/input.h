/* SPDX-License-Identifier: LGPL-2.1 */
/* The bytes of one AUX stream, through a window of fixed size. A zeroed one is empty. */
#ifndef SF_PT_INPUT_H
#define SF_PT_INPUT_H

#include "pt/pt.h"

struct sf_pt_input {
	const u8 *pos;
	const u8 *end; /* SF_PT_SLACK zeros follow */
	u8 *window;
	u64 end_offset; /* in the stream */
	u64 reference;
	bool begun;
	struct sf_pt_buffer current; /* what is still to read of it */
	SF_VEC(struct sf_pt_buffer) queue;
	size_t next;
};

enum sf_pt_fill {
	SF_PT_FILL_NONE,  /* nothing more for now */
	SF_PT_FILL_MORE,  /* what the window held is now followed by more */
	SF_PT_FILL_BREAK, /* the window holds bytes that do not follow the earlier ones */
};

void sf_pt_input_release(struct sf_pt_input *input);
void sf_pt_input_add(struct sf_pt_input *input, const struct sf_pt_buffer *buffer);

/*
 * Returns an enum sf_pt_fill or a negative errno. With @apart, no buffer follows from another.
 * The window must be mostly used up.
 */
int sf_pt_input_fill(struct sf_pt_input *input, bool apart, struct sf_error *err);

static inline size_t sf_pt_input_left(const struct sf_pt_input *input)
{
	return input->end - input->pos;
}

#endif
