// SPDX-License-Identifier: LGPL-2.1
#include "pt/code.h"

#ifndef SF_NO_ZYDIS
#include <Zydis/Zydis.h>
#endif

#include "base/error.h"

#define CACHED_BLOCKS 32768

#define JUMP   SF_FLAG_BRANCH
#define CALL   (SF_FLAG_BRANCH | SF_FLAG_CALL)
#define RETURN (SF_FLAG_BRANCH | SF_FLAG_RETURN)

struct sf_pt_code {
	struct sf_machine *machine;
	struct sf_block blocks[CACHED_BLOCKS]; /* a new block replaces the one in its slot */
};

struct sf_pt_code *sf_pt_code_new(struct sf_machine *machine)
{
	struct sf_pt_code *code = sf_new(struct sf_pt_code);

	code->machine = machine;
	return code;
}

void sf_pt_code_free(struct sf_pt_code *code)
{
	free(code);
}

#ifdef SF_NO_ZYDIS
static void decode_block(struct sf_block *block, const u8 *bytes, size_t len)
{
	static bool said;

	if (!said)
		sf_warn("this build has no Zydis to follow x86 code with; decode the branches on a little-endian machine");
	said = true;
}
#else
/* FRED's two returns, which Zydis 4.0 takes for CLAC with a prefix. */
static bool is_event_return(const ZydisDecodedInstruction *insn, const u8 *bytes)
{
	return insn->length == 4 && (bytes[0] | 1) == 0xf3 && !memcmp(bytes + 1, "\x0f\x01\xca", 3);
}

static u16 flags_of(const ZydisDecodedInstruction *insn, const u8 *bytes)
{
	switch (insn->mnemonic) {
	case ZYDIS_MNEMONIC_JMP:
		return JUMP;
	case ZYDIS_MNEMONIC_CALL:
		return CALL;
	case ZYDIS_MNEMONIC_RET:
		return RETURN;
	case ZYDIS_MNEMONIC_INT:
	case ZYDIS_MNEMONIC_INT1:
	case ZYDIS_MNEMONIC_INT3:
	case ZYDIS_MNEMONIC_INTO:
		return CALL | SF_FLAG_INTERRUPT;
	case ZYDIS_MNEMONIC_IRET:
	case ZYDIS_MNEMONIC_IRETD:
	case ZYDIS_MNEMONIC_IRETQ:
	case ZYDIS_MNEMONIC_UIRET:
		return RETURN | SF_FLAG_INTERRUPT;
	case ZYDIS_MNEMONIC_SYSCALL:
	case ZYDIS_MNEMONIC_SYSENTER:
		return CALL | SF_FLAG_SYSCALL;
	case ZYDIS_MNEMONIC_SYSRET:
	case ZYDIS_MNEMONIC_SYSEXIT:
		return RETURN | SF_FLAG_SYSCALL;
	case ZYDIS_MNEMONIC_VMLAUNCH:
	case ZYDIS_MNEMONIC_VMRESUME:
		return CALL | SF_FLAG_VMENTRY;
	case ZYDIS_MNEMONIC_XBEGIN:
	case ZYDIS_MNEMONIC_XEND:
		return 0; /* Zydis counts them as branches; the trace tells of them with a FUP */
	default:
		if (insn->meta.category == ZYDIS_CATEGORY_COND_BR)
			return JUMP | SF_FLAG_CONDITIONAL;
		return is_event_return(insn, bytes) ? RETURN | SF_FLAG_INTERRUPT : 0;
	}
}

static void end_block(struct sf_block *block, const ZydisDecodedInstruction *insn)
{
	bool near = insn->meta.branch_type != ZYDIS_BRANCH_TYPE_FAR;
	bool relative = insn->raw.imm[0].is_relative;

	if (relative) {
		block->target = sf_block_next(block) + insn->raw.imm[0].value.s;
		if (block->bits < 64)
			block->target = (u32)block->target;
		block->end =
			block->flags & SF_FLAG_CONDITIONAL ? SF_BLOCK_CONDITIONAL : SF_BLOCK_DIRECT;
	} else {
		block->end = block->flags == RETURN && near ? SF_BLOCK_RETURN : SF_BLOCK_INDIRECT;
	}
	/* A call of the next instruction only reads the instruction pointer, and never returns. */
	block->pushes = block->flags == CALL && near && !(relative && !insn->raw.imm[0].value.s);
}

static void init_decoder(ZydisDecoder *decoder, u8 bits)
{
	if (bits == 64)
		ZydisDecoderInit(decoder, ZYDIS_MACHINE_MODE_LONG_64, ZYDIS_STACK_WIDTH_64);
	else if (bits == 32)
		ZydisDecoderInit(decoder, ZYDIS_MACHINE_MODE_LEGACY_32, ZYDIS_STACK_WIDTH_32);
	else
		ZydisDecoderInit(decoder, ZYDIS_MACHINE_MODE_LEGACY_16, ZYDIS_STACK_WIDTH_16);
}

static void decode_block(struct sf_block *block, const u8 *bytes, size_t len)
{
	ZydisDecodedInstruction insn;
	ZydisDecoder decoder;
	size_t at = 0;

	init_decoder(&decoder, block->bits);
	while (block->count < SF_BLOCK_INSTRUCTIONS &&
	       ZYAN_SUCCESS(ZydisDecoderDecodeInstruction(&decoder, NULL, bytes + at, len - at,
							  &insn))) {
		block->last = block->start + at;
		block->sizes[block->count++] = insn.length;
		block->flags = flags_of(&insn, bytes + at);
		if (block->flags) {
			end_block(block, &insn);
			return;
		}
		at += insn.length;
	}
}
#endif

const struct sf_block *sf_pt_code_block(struct sf_pt_code *code, u32 pid, u64 ip, u8 bits)
{
	u64 generation = sf_machine_generation(code->machine);
	struct sf_block *block;

	if (sf_pt_in_kernel(ip))
		pid = SF_KERNEL_PID;
	block = &code->blocks[sf_hash_mix(pid, ip) % CACHED_BLOCKS];
	if (sf_unlikely(block->start != ip || block->pid != pid || block->bits != bits ||
			block->generation != generation)) {
		size_t len;
		const u8 *bytes = sf_machine_code(code->machine, pid, ip, &len);

		*block = (struct sf_block){
			.start = ip, .generation = generation, .pid = pid, .bits = bits
		};
		if (bytes)
			decode_block(block, bytes, len);
	}
	return block->count ? block : NULL;
}
