// SPDX-License-Identifier: LGPL-2.1
/* As much of the machine's instructions and registers as placing a probe needs. */
#ifndef SF_NO_ZYDIS
#include <Zydis/Zydis.h>
#endif

#include "probe/internal.h"
#include "stack-copy.h"

#define REGISTER(index)     \
	((struct sf_fetch){ \
		.base = (index) * sizeof(u64), .from = SF_FETCH_CONTEXT, .size = sizeof(u64) })

/* The general registers of x86-64, in the order of their encoding. */
enum {
	AX,
	CX,
	DX,
	BX,
	SP,
	BP,
	SI,
	DI,
	R8,
	R9
};
static const u8 in_pt_regs[] = { 10, 11, 12, 5, 19, 4, 13, 14, 9, 8, 7, 6, 3, 2, 1, 0 };

void sf_registers_of_call(struct sf_probe_config *config, bool is_go)
{
	static const u8 of_c[SF_MAX_ARGS] = { DI, SI, DX, CX, R8, R9 };
	static const u8 of_go[SF_MAX_ARGS] = { AX, BX, CX, DI, SI, R8 };

	for (size_t i = 0; i < SF_MAX_ARGS; i++)
		config->args[i] = REGISTER(SF_ON_ARM64 ? i : in_pt_regs[(is_go ? of_go : of_c)[i]]);
	config->retval = REGISTER(SF_ON_ARM64 ? 0 : in_pt_regs[AX]);
}

/* How far the @bits that end at bit @last of an arm64 branch reach. */
static s64 reach(u32 code, int last, int bits)
{
	return (s64)((s32)(code << (31 - last)) >> (32 - bits)) * 4;
}

static bool decode_arm64(const u8 *bytes, size_t len, struct sf_insn *insn)
{
	u32 code;

	if (len < sizeof(code))
		return false;
	memcpy(&code, bytes, sizeof(code));
	insn->size = sizeof(code);
	insn->is_landing = (code & 0xffffff3f) == 0xd503241f; /* bti */
	if ((code & 0x7c000000) == 0x14000000) {	      /* b, bl */
		insn->flow = code >> 31 ? SF_FLOW_CALL : SF_FLOW_JUMP;
		insn->target = insn->address + reach(code, 25, 26);
	} else if (code >> 24 == 0x54 || (code & 0x7c000000) == 0x34000000) { /* b.cond, cbz, tbz */
		insn->flow = SF_FLOW_BRANCH;
		insn->target = insn->address +
			       (code >> 25 & 1 ? reach(code, 18, 14) : reach(code, 23, 19));
	} else if ((code & 0xffff0000) == 0xd65f0000) {
		insn->flow = SF_FLOW_RETURN;
		insn->is_refused = code >> 11 & 1;	/* retaa, retab */
	} else if ((code & 0xfffffc1f) == 0xd61f0000) { /* br */
		insn->flow = SF_FLOW_INDIRECT;
		insn->via = REGISTER(code >> 5 & 31);
	}
	return true;
}

static int arm64_register(const char *name, size_t len)
{
	char *end;
	unsigned long number = strtoul(name + 1, &end, 10);

	if (len == 2 && sf_after(name, "sp"))
		return SF_ARM64_SP * sizeof(u64);
	return len > 1 && strchr("xw", *name) && end == name + len && number < SF_ARM64_SP ?
		       (int)(number * sizeof(u64)) :
		       -1;
}

#ifdef SF_NO_ZYDIS
static bool decode_x86(const u8 *bytes, size_t len, struct sf_insn *insn)
{
	return false;
}

static int x86_register(const char *name, size_t len)
{
	return -1;
}
#else
/* The number in the encoding of the general register that @reg is a part of, or -1. */
static int general(ZydisRegister reg)
{
	unsigned int number = ZydisRegisterGetLargestEnclosing(ZYDIS_MACHINE_MODE_LONG_64, reg) -
			      ZYDIS_REGISTER_RAX;

	return number < ARRAY_SIZE(in_pt_regs) ? (int)number : -1;
}

static int x86_register(const char *name, size_t len)
{
	if (len == 3 && sf_after(name, "rip"))
		return SF_X86_IP * sizeof(u64);
	for (ZydisRegister reg = ZYDIS_REGISTER_AL; reg <= ZYDIS_REGISTER_R15; reg++) {
		const char *text = ZydisRegisterGetString(reg);
		bool high = reg >= ZYDIS_REGISTER_AH && reg <= ZYDIS_REGISTER_BH;
		int number = general(reg);

		if (number >= 0 && strlen(text) == len && sf_after(name, text))
			return (int)(in_pt_regs[number] * sizeof(u64)) + high;
	}
	return -1;
}

static void read_jump(const ZydisDecodedInstruction *decoded, const ZydisDecodedOperand *operand,
		      struct sf_insn *insn)
{
	bool by_table = decoded->attributes & ZYDIS_ATTRIB_HAS_NOTRACK ||
			(operand->type == ZYDIS_OPERAND_TYPE_MEMORY && operand->mem.index &&
			 !operand->mem.base);
	int via = operand->type == ZYDIS_OPERAND_TYPE_REGISTER ? general(operand->reg.value) : -1;

	if (insn->target)
		insn->flow = SF_FLOW_JUMP;
	else if (!by_table)
		insn->flow = SF_FLOW_INDIRECT;
	if (via >= 0)
		insn->via = REGISTER(in_pt_regs[via]);
}

static void read_operands(const ZydisDecodedInstruction *decoded,
			  const ZydisDecodedOperand *operands, struct sf_insn *insn)
{
	static const u8 in_dwarf[] = { 0, 2, 1, 3, 7, 6, 4, 5, 8, 9, 10, 11, 12, 13, 14, 15 };
	bool writes_sp = false;
	int source = -1;

	for (const ZydisDecodedOperand *at = operands;
	     at < operands + decoded->operand_count_visible; at++) {
		int base = at->type == ZYDIS_OPERAND_TYPE_MEMORY ? general(at->mem.base) : -1;

		if (base >= 0) {
			insn->base = in_dwarf[base];
			insn->displacement = at->mem.disp.value;
			source = decoded->mnemonic == ZYDIS_MNEMONIC_LEA ? base : -1;
		} else if (at->type == ZYDIS_OPERAND_TYPE_REGISTER) {
			source = general(at->reg.value);
			writes_sp |= source == SP && at->actions & ZYDIS_OPERAND_ACTION_MASK_WRITE;
		}
	}
	switch (decoded->mnemonic) {
	case ZYDIS_MNEMONIC_ADD:
	case ZYDIS_MNEMONIC_SUB:
	case ZYDIS_MNEMONIC_AND:
		break;
	case ZYDIS_MNEMONIC_MOV:
	case ZYDIS_MNEMONIC_LEA:
		insn->loads_sp = writes_sp && source != BP &&
				 (source != SP || decoded->mnemonic == ZYDIS_MNEMONIC_MOV);
		break;
	default:
		insn->loads_sp = writes_sp;
	}
}

/* The kernel refuses these prefixes, and has taken instructions with a VEX prefix for jumps. */
static bool is_refused(const ZydisDecodedInstruction *decoded)
{
	for (u8 i = 0; i < decoded->raw.prefix_count; i++)
		if (strchr("\x26\x2e\x36\x3e\xf0", decoded->raw.prefixes[i].value))
			return true;
	return decoded->encoding != ZYDIS_INSTRUCTION_ENCODING_LEGACY ||
	       decoded->meta.category == ZYDIS_CATEGORY_INTERRUPT;
}

static bool decode_x86(const u8 *bytes, size_t len, struct sf_insn *insn)
{
	ZydisDecodedOperand operands[ZYDIS_MAX_OPERAND_COUNT];
	ZydisDecodedInstruction decoded;
	ZydisDecoder decoder;

	ZydisDecoderInit(&decoder, ZYDIS_MACHINE_MODE_LONG_64, ZYDIS_STACK_WIDTH_64);
	if (!ZYAN_SUCCESS(ZydisDecoderDecodeFull(&decoder, bytes, len, &decoded, operands)))
		return false;
	insn->size = decoded.length;
	insn->is_landing = decoded.mnemonic == ZYDIS_MNEMONIC_ENDBR64;
	insn->is_refused = is_refused(&decoded);
	if (decoded.raw.imm[0].is_relative)
		insn->target = insn->address + insn->size + decoded.raw.imm[0].value.s;
	read_operands(&decoded, operands, insn);
	if (decoded.mnemonic == ZYDIS_MNEMONIC_RET)
		insn->flow = SF_FLOW_RETURN;
	else if (decoded.mnemonic == ZYDIS_MNEMONIC_CALL)
		insn->flow = SF_FLOW_CALL;
	else if (decoded.mnemonic == ZYDIS_MNEMONIC_JMP)
		read_jump(&decoded, operands, insn);
	else if (insn->target)
		insn->flow = SF_FLOW_BRANCH;
	return true;
}
#endif

bool sf_insn_decode(const struct sf_image *image, u64 address, struct sf_insn *insn)
{
	u64 offset = sf_image_offset(image, address, PF_X);

	*insn = (struct sf_insn){ address, .base = -1 };
	return offset && (SF_ON_ARM64 ? decode_arm64 : decode_x86)(
				 image->binary->bytes + offset, image->binary->size - offset, insn);
}

int sf_register_offset(const char *name, size_t len)
{
	return (SF_ON_ARM64 ? arm64_register : x86_register)(name, len);
}
