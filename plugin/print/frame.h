/* SPDX-License-Identifier: LGPL-2.1 */
/* A frame as text or JSON, for script, the formatter, reports and exports. */
#ifndef SF_PRINT_FRAME_H
#define SF_PRINT_FRAME_H

#include "base/json.h"
#include "model/record.h"

#define SF_UNKNOWN "[unknown]"

/* One call of a frame: the inlined ones count from 0, and the function itself is the last. */
static inline struct sf_inline sf_frame_call(const struct sf_frame *frame, u32 index)
{
	if (index < frame->nr_inlines)
		return frame->inlines[index];
	return (struct sf_inline){ frame->sym, frame->file, frame->line, frame->first_line };
}

/* The name of one call of @frame, and with @offset how far into a function that is not inlined. */
void sf_print_call(struct sf_out *out, const struct sf_frame *frame, u32 index, bool offset);
/* "file.c:12", without the directory. */
void sf_print_line(struct sf_out *out, const struct sf_inline *call);

enum sf_frame_part {
	SF_FRAME_SYM = 1 << 0,
	SF_FRAME_OFFSET = 1 << 1,
	SF_FRAME_LINE = 1 << 2, /* where it is known */
	SF_FRAME_FILE = 1 << 3, /* the dso without its directory, where it is known */
	SF_FRAME_PATH = 1 << 4, /* the dso in full, or [unknown] */
};

/* " main+0x1c file.c:12 (ls)", or such of it as @parts asks for. An inlined call says so. */
void sf_print_frame(struct sf_out *out, const struct sf_frame *frame, u32 index,
		    unsigned int parts);

/* The function's name, or its label, or else its DSO's in brackets, escaped as by sf_out_text(). */
void sf_frame_label(struct sf_out *out, const struct sf_frame *frame);
/* The label, then any offset or address and source line, then [k] for a kernel frame. */
void sf_frame_describe(struct sf_out *out, const struct sf_frame *frame);
/* The same as members of a JSON object, without the braces. */
void sf_frame_json(struct sf_json *json, const struct sf_frame *frame);
/* A path's last part, or the whole of a name in brackets. */
const char *sf_base_name(const struct sf_name *path);

#endif
