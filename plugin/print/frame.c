// SPDX-License-Identifier: LGPL-2.1
#include "print/frame.h"

#include "print/print.h"

const char *sf_base_name(const struct sf_name *path)
{
	const char *slash = strrchr(path->text, '/');

	return slash && slash[1] && path->text[0] != '[' ? slash + 1 : path->text;
}

static void print_base_name(struct sf_out *out, const struct sf_name *path)
{
	const char *name = sf_base_name(path);

	sf_out_text(out, name, strlen(name));
}

void sf_print_call(struct sf_out *out, const struct sf_frame *frame, u32 index, bool offset)
{
	sf_print_name(out, sf_frame_call(frame, index).sym);
	if (offset && frame->sym && index == frame->nr_inlines) {
		sf_out_str(out, "+0x");
		sf_out_hex(out, frame->offset);
	}
}

void sf_print_line(struct sf_out *out, const struct sf_inline *call)
{
	if (call->file)
		print_base_name(out, call->file);
	else
		sf_out_str(out, "??");
	sf_out_char(out, ':');
	sf_out_u64(out, call->line);
}

void sf_print_frame(struct sf_out *out, const struct sf_frame *frame, u32 index, unsigned int parts)
{
	struct sf_inline call = sf_frame_call(frame, index);

	if (parts & SF_FRAME_SYM) {
		sf_out_char(out, ' ');
		sf_print_call(out, frame, index, parts & SF_FRAME_OFFSET);
	}
	if (parts & SF_FRAME_LINE && call.file) {
		sf_out_char(out, ' ');
		sf_print_line(out, &call);
	}
	if (index < frame->nr_inlines) {
		sf_out_str(out, " (inlined)");
	} else if (parts & SF_FRAME_PATH || (parts & SF_FRAME_FILE && frame->dso)) {
		sf_out_str(out, " (");
		if (parts & SF_FRAME_PATH)
			sf_print_name(out, frame->dso);
		else
			print_base_name(out, frame->dso);
		sf_out_char(out, ')');
	}
}

void sf_frame_label(struct sf_out *out, const struct sf_frame *frame)
{
	const char *file = frame->dso ? sf_base_name(frame->dso) : SF_UNKNOWN;

	if (frame->sym || frame->label) {
		sf_print_name(out, frame->sym ?: frame->label);
		return;
	}
	sf_out_str(out, *file == '[' ? "" : "[");
	sf_out_text(out, file, strlen(file));
	sf_out_str(out, *file == '[' ? "" : "]");
}

void sf_frame_describe(struct sf_out *out, const struct sf_frame *frame)
{
	sf_frame_label(out, frame);
	if ((frame->sym || frame->label) && frame->offset)
		sf_out_printf(out, "+0x%llx", frame->offset);
	if (!frame->sym && !frame->label && frame->ip)
		sf_out_printf(out, " 0x%llx", frame->ip);
	if (frame->file) {
		struct sf_inline call = sf_frame_call(frame, frame->nr_inlines);

		sf_out_char(out, ' ');
		sf_print_line(out, &call);
	}
	sf_out_str(out, frame->kernel ? " [k]" : "");
}

void sf_frame_json(struct sf_json *json, const struct sf_frame *frame)
{
	if (frame->ip)
		sf_json_hex(json, "ip", frame->ip);
	sf_json_str(json, "sym", frame->sym ? frame->sym->text : NULL);
	if (frame->sym && frame->offset)
		sf_json_u64(json, "offset", frame->offset);
	sf_json_str(json, "label", frame->label ? frame->label->text : NULL);
	sf_json_str(json, "dso", frame->dso ? frame->dso->text : NULL);
	if (frame->file) {
		sf_json_str(json, "file", frame->file->text);
		sf_json_u64(json, "line", frame->line);
	}
	sf_json_bool(json, "kernel", frame->kernel);
}
