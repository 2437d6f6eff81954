// SPDX-License-Identifier: LGPL-2.1
#include "output/report/listing.h"

#ifndef SF_NO_ZYDIS
#include <Zydis/Zydis.h>
#endif

#include "model/text-map.h"
#include "print/frame.h"
#include "symbols/binary.h"

/* The file is mapped into a process of a machine of our own, which finds it and checks it. */
#define PID  1
#define BASE (1ULL << 40)

struct reader {
	struct sf_listing *listing;
	struct sf_machine *machine;
	const struct sf_binary *binary;
	u64 start; /* of the function */
};

static const struct sf_frame *frame_at(const struct reader *reader, u64 address)
{
	struct sf_record record = {
		.v = { .has = SF_HAS_IP | SF_HAS_TID | SF_HAS_MODE,
		       .ip = address,
		       .pid = PID,
		       .tid = PID },
	};

	sf_machine_resolve(reader->machine, &record, SF_HAS_FRAME | SF_HAS_SRCLINE);
	return record.frame;
}

static struct sf_instruction *add(struct sf_listing *listing, u64 offset,
				  const struct sf_frame *frame)
{
	struct sf_inline call = sf_frame_call(frame, 0);
	struct sf_instruction *instruction = sf_vec_add(&listing->instructions);

	*instruction = (struct sf_instruction){ offset, NULL, call.file, call.line };
	return instruction;
}

#ifdef SF_NO_ZYDIS
static bool can_decode(const struct sf_binary *binary)
{
	return false;
}

static size_t decode(const struct reader *reader, u64 address, struct sf_out *out)
{
	return 0;
}
#else
static bool can_decode(const struct sf_binary *binary)
{
	return binary->header.e_machine == EM_X86_64 || binary->header.e_machine == EM_386;
}

/* Prints a branch within the function with an offset, and any other with the target's name. */
static void put_target(const struct reader *reader, u64 target, struct sf_out *out)
{
	const struct sf_frame *frame = frame_at(reader, target);
	bool known = frame->sym || frame->label;

	if (known && target - frame->offset == reader->start) {
		sf_out_printf(out, "+0x%llx", frame->offset);
		return;
	}
	sf_frame_label(out, frame);
	if (!known || frame->offset)
		sf_out_printf(out, "+0x%llx", known ? frame->offset : target - BASE);
}

/* Prints it in AT&T syntax, as perf and objdump do, and returns its length; or 0. */
static size_t decode(const struct reader *reader, u64 address, struct sf_out *out)
{
	bool wide = reader->binary->header.e_machine == EM_X86_64;
	ZydisDecodedOperand operands[ZYDIS_MAX_OPERAND_COUNT];
	ZydisDecodedInstruction insn;
	ZydisFormatter formatter;
	ZydisDecoder decoder;
	size_t len = 0;
	const u8 *bytes = sf_machine_code(reader->machine, PID, address, &len);
	char text[256];

	ZydisDecoderInit(&decoder, wide ? ZYDIS_MACHINE_MODE_LONG_64 : ZYDIS_MACHINE_MODE_LEGACY_32,
			 wide ? ZYDIS_STACK_WIDTH_64 : ZYDIS_STACK_WIDTH_32);
	if (!bytes || !ZYAN_SUCCESS(ZydisDecoderDecodeFull(&decoder, bytes, len, &insn, operands)))
		return 0;
	if (insn.operand_count_visible == 1 && operands->type == ZYDIS_OPERAND_TYPE_IMMEDIATE &&
	    operands->imm.is_relative) {
		sf_out_printf(out, "%s ", ZydisMnemonicGetString(insn.mnemonic));
		put_target(reader, address + insn.length + operands->imm.value.s, out);
		return insn.length;
	}
	ZydisFormatterInit(&formatter, ZYDIS_FORMATTER_STYLE_ATT);
	ZydisFormatterSetProperty(&formatter, ZYDIS_FORMATTER_PROP_HEX_UPPERCASE, false);
	ZydisFormatterSetProperty(&formatter, ZYDIS_FORMATTER_PROP_DISP_PADDING,
				  ZYDIS_PADDING_DISABLED);
	ZydisFormatterSetProperty(&formatter, ZYDIS_FORMATTER_PROP_IMM_PADDING,
				  ZYDIS_PADDING_DISABLED);
	if (ZYAN_SUCCESS(ZydisFormatterFormatInstruction(
		    &formatter, &insn, operands, insn.operand_count_visible, text, sizeof(text),
		    ZYDIS_RUNTIME_ADDRESS_NONE, NULL)))
		sf_out_str(out, text);
	return insn.length;
}
#endif

/* A sample is always at the start of an instruction, so it corrects a decoder that has met data. */
static void disassemble(const struct reader *reader, const struct sf_frame *const *sampled,
			size_t count)
{
	const struct sf_frame *const *end = sampled + count;

	for (u64 offset = 0;;) {
		const struct sf_frame *frame = frame_at(reader, reader->start + offset);
		struct sf_out text = { .fd = SF_OUT_MEMORY };
		struct sf_instruction *instruction;
		size_t len;

		if ((!frame->sym && !frame->label) || frame->offset != offset) {
			if (sampled == end)
				return;
			offset = (*sampled)->offset;
			frame = frame_at(reader, reader->start + offset);
		}
		instruction = add(reader->listing, offset, frame);
		len = decode(reader, reader->start + offset, &text);
		sf_out_str(&text, len ? "" : "(bad)");
		instruction->text = sf_out_take(&text);
		while (sampled < end && (*sampled)->offset <= offset)
			sampled++;
		offset = sf_min(offset + sf_max(len, 1),
				sampled < end ? (*sampled)->offset : UINT64_MAX);
	}
}

static void map_file(struct reader *reader, const struct sf_frame *frame,
		     const struct sf_text_map *map)
{
	struct sf_mmap mmap = { PID,  BASE + map->pgoff, map->size, map->pgoff,
				true, frame->dso->text };

	for (const char *hex = map->build_id; hex[0] && hex[1]; hex += 2)
		mmap.build_id.bytes[mmap.build_id.size++] =
			strtoul((char[]){ hex[0], hex[1], 0 }, NULL, 16);
	sf_machine_mmap(reader->machine, &mmap);
	reader->binary = sf_machine_binary(reader->machine, PID, mmap.start);
	reader->start = BASE + frame->file_offset - frame->offset;
}

static const char *open_file(struct reader *reader, const struct sf_frame *frame)
{
	struct sf_text_map map;

	if (frame->kernel)
		return "the kernel's code is not read";
	if (!frame->dso || !sf_text_map_of(frame, &map))
		return "the recording does not say which file held the code";
	if (!*map.build_id)
		return "the file has no build id to check it by; link it with --build-id";
	map_file(reader, frame, &map);
	if (!reader->binary)
		return "the file is missing or has changed since it was recorded; give --symfs a directory that holds the recorded one";
	reader->listing->built = reader->binary->stat.st_mtime;
	return can_decode(reader->binary) ? NULL : "there is no disassembler for its architecture";
}

void sf_listing_read(struct sf_listing *listing, struct sf_session *session, const char *symfs,
		     const struct sf_frame *const *sampled, size_t count)
{
	struct sf_machine_options options = { .symfs = symfs, .silent = true };
	struct reader reader = { listing, sf_machine_new(session, &options) };

	listing->problem = open_file(&reader, *sampled);
	if (!listing->problem)
		disassemble(&reader, sampled, count);
	for (size_t i = 0; listing->problem && i < count; i++) {
		const struct sf_frame *frame = sampled[i];

		if (!i || frame->offset != sampled[i - 1]->offset)
			add(listing, frame->offset,
			    reader.binary && !frame->file ?
				    frame_at(&reader, reader.start + frame->offset) :
				    frame);
	}
	sf_machine_free(reader.machine);
}

void sf_listing_release(struct sf_listing *listing)
{
	sf_vec_for_each(instruction, &listing->instructions)
		free(instruction->text);
	free(listing->instructions.at);
}
