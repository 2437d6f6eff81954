// SPDX-License-Identifier: LGPL-2.1
#include "filter/emit.h"

#define GOTO (BPF_JMP | BPF_JA)

static void emit(struct sf_emitter *emitter, struct bpf_insn insn)
{
	/* The verifier refuses a program that has an unreachable instruction. */
	if (!emitter->unreachable)
		*sf_vec_add(&emitter->insns) = insn;
}

static void emit_jump(struct sf_emitter *emitter, struct bpf_insn insn, struct sf_label *label)
{
	if (emitter->unreachable)
		return;
	insn.off = (__s16)label->last_jump;
	emit(emitter, insn);
	label->last_jump = emitter->insns.count;
}

void sf_emit_goto(struct sf_emitter *emitter, struct sf_label *label)
{
	emit_jump(emitter, (struct bpf_insn){ .code = GOTO }, label);
	emitter->unreachable = true;
}

void sf_emit_place(struct sf_emitter *emitter, struct sf_label *label)
{
	size_t here = emitter->insns.count, jump = label->last_jump;

	if (!jump)
		return;
	emitter->unreachable = false;
	if (jump == here && emitter->last_target < here &&
	    emitter->insns.at[here - 1].code == GOTO) {
		here = --emitter->insns.count;
		jump = emitter->insns.at[here].off;
	}
	while (jump) {
		struct bpf_insn *insn = &emitter->insns.at[jump - 1];
		size_t earlier = insn->off;

		insn->off = (__s16)(here - jump);
		emitter->last_target = here;
		jump = earlier;
	}
}

void sf_emit_return(struct sf_emitter *emitter, s32 value)
{
	emit(emitter, (struct bpf_insn){ .code = BPF_ALU64 | BPF_MOV | BPF_K, .imm = value });
	emit(emitter, (struct bpf_insn){ .code = BPF_JMP | BPF_EXIT });
	emitter->unreachable = true;
}

void sf_emit_load(struct sf_emitter *emitter, size_t offset, size_t size)
{
	static const u8 widths[] = { [1] = BPF_B, [2] = BPF_H, [4] = BPF_W, [8] = BPF_DW };

	emit(emitter, (struct bpf_insn){ .code = BPF_LDX | BPF_MEM | widths[size],
					 .dst_reg = BPF_REG_2,
					 .src_reg = BPF_REG_1,
					 .off = (__s16)offset });
}

/* The instruction that applies @code to r2 and @value. An immediate is 32 bits, sign-extended. */
static struct bpf_insn with_operand(struct sf_emitter *emitter, u8 code, u64 value)
{
	if ((s64)value == (s32)value)
		return (struct bpf_insn){ code | BPF_K, .dst_reg = BPF_REG_2, .imm = (s32)value };
	emit(emitter,
	     (struct bpf_insn){ BPF_LD | BPF_DW, .dst_reg = BPF_REG_3, .imm = (s32)value });
	emit(emitter, (struct bpf_insn){ .imm = (s32)(value >> 32) });
	return (struct bpf_insn){ code | BPF_X, .dst_reg = BPF_REG_2, .src_reg = BPF_REG_3 };
}

void sf_emit_and(struct sf_emitter *emitter, u64 mask)
{
	emit(emitter, with_operand(emitter, BPF_ALU64 | BPF_AND, mask));
}

void sf_emit_xor(struct sf_emitter *emitter, u64 bits)
{
	emit(emitter, with_operand(emitter, BPF_ALU64 | BPF_XOR, bits));
}

void sf_emit_if(struct sf_emitter *emitter, u8 op, u64 value, struct sf_label *label)
{
	emit_jump(emitter, with_operand(emitter, BPF_JMP | op, value), label);
}
