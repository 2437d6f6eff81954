// SPDX-License-Identifier: LGPL-2.1
/*
 * The BPF back end. Each node becomes code that jumps one way if the node may come out as it
 * must, and another if it cannot. No state lives across comparisons, so the verifier sees the
 * same one wherever paths meet, and its work grows with the code and not with the paths.
 */
#include "code-tables.h"
#include "filter/bound.h"
#include "filter/emit.h"

/*
 * The most instructions that a test, one of its ranges and one of its patterns take, and how many
 * a filter may. That is below the reach of a jump, and below the 8192 branches that the verifier
 * can have pending. Tests past it are left for C.
 */
#define TEST_COST    18
#define SIGN_COST    4
#define RANGE_COST   7
#define PATTERN_COST 17
#define BUDGET	     16000

struct compiler {
	struct sf_emitter code;
	const struct sf_bound_filter *bound;
	u64 available;
	u64 reads;
	u64 code_bits;
};

static bool bpf_can_compare(const struct sf_bound_filter *bound, const struct sf_test *test)
{
	bool cgroup = test->field.type == SF_TYPE_CGROUP;

	if (test->missing || test->field.arg || !test->field.size ||
	    test->field.needs == SF_HAS_SPAN)
		return false;
	sf_vec_for_each(pattern, &test->patterns)
		if (cgroup ? !pattern->has_id || (pattern->text && bound->mode != SF_BIND_LIVE) :
			     pattern->kind == SF_PATTERN_GLOB)
			return false;
	return true;
}

void sf_bound_filter_plan_bpf(struct sf_bound_filter *bound)
{
	size_t left = BUDGET;

	sf_vec_for_each(test, &bound->tests) {
		size_t cost = TEST_COST + (test->bias ? SIGN_COST : 0) +
			      RANGE_COST * test->ranges.count + PATTERN_COST * test->patterns.count;

		if (test->field.type == SF_TYPE_EVENT) {
			test->bpf = true;
		} else if (bpf_can_compare(bound, test) && cost <= left) {
			test->bpf = true;
			left -= cost;
		}
	}
}

static bool decides(const struct sf_test *test, u64 available)
{
	return test->bpf && (available & test->field.needs) == test->field.needs;
}

bool sf_bound_filter_term_in_bpf(const struct sf_bound_filter *bound, size_t term, u64 available)
{
	sf_node_for_each_test(
		test, bound,
		&bound->terms.at[term].node) if (!decides(test, available)) return false;
	return true;
}

/* The bits of ruled_out that together say that @test cannot come out as @want; or 0. */
static u64 excluding_bits(const struct sf_test *test, bool want, u64 available)
{
	bool member = want != test->negated;

	if (!test->has_bits || (available & test->field.needs) != test->field.needs)
		return 0;
	/* A scan of the stack can show only that a function is not there. */
	if (test->field.type == SF_TYPE_STACK && (!member || test->na))
		return 0;
	if (!member)
		return SF_NOT_NO(test->bits);
	return SF_NOT_YES(test->bits) | (test->na ? SF_NOT_ABSENT(test->bits) : 0);
}

/*
 * Whether @test cannot come out as @want outside every span. Inside one the kernel cannot tell,
 * since the span has yet to end.
 */
static bool needs_span(const struct sf_test *test, bool want, u64 available)
{
	return test->field.needs & available & SF_HAS_SPAN && !(test->na && want != test->negated);
}

static bool can_rule_out(const struct compiler *compiler, const struct sf_node *node, bool want)
{
	bool all = sf_node_needs_all(node, want);

	if (node->kind == SF_NODE_LEAF) {
		const struct sf_test *test = sf_leaf_test(compiler->bound, node);

		if (test->field.type == SF_TYPE_EVENT &&
		    test->event_matches == (want != test->negated))
			return false;
		return decides(test, compiler->available) ||
		       needs_span(test, want, compiler->available) ||
		       excluding_bits(test, want, compiler->available);
	}
	sf_vec_for_each(child, &node->children)
		if (can_rule_out(compiler, *child, sf_node_passes_down(node, want)) == all)
			return all;
	return !all;
}

bool sf_bound_filter_term_drops(const struct sf_bound_filter *bound, size_t term, u64 available)
{
	const struct compiler compiler = { .bound = bound, .available = available };

	return can_rule_out(&compiler, &bound->terms.at[term].node, true);
}

/*
 * Loads (value & mask) into r2. The AND is emitted even for a full mask: without it the verifier
 * links r2 to the stack slot, and carries the bounds from each comparison into the next.
 */
static void load(struct compiler *compiler, size_t offset, size_t size, u64 mask)
{
	sf_emit_load(&compiler->code, offset, size);
	sf_emit_and(&compiler->code, mask);
}

static void jump_if_absent(struct compiler *compiler, const struct sf_field *field,
			   struct sf_label *absent)
{
	if (!field->needs || compiler->code.unreachable)
		return;
	compiler->reads |= field->needs;
	load(compiler, offsetof(struct sf_values, has), sizeof(u64), field->needs);
	sf_emit_if(&compiler->code, BPF_JEQ, 0, absent);
	if (field->type == SF_TYPE_MEM) {
		load(compiler, field->offset, field->size, UINT64_MAX);
		sf_emit_if(&compiler->code, BPF_JEQ, 0, absent);
	}
}

/* A binary search for r2, so that a set of a thousand costs a sample ten steps. */
static void search_ranges(struct sf_emitter *code, const struct sf_interval *ranges, size_t count,
			  struct sf_label *in, struct sf_label *out)
{
	size_t half = count / 2;
	struct sf_label below = { 0 };

	if (!count) {
		sf_emit_goto(code, out);
	} else if (count == 1 && ranges->low == ranges->high) {
		sf_emit_if(code, BPF_JNE, ranges->low, out);
		sf_emit_goto(code, in);
	} else if (count == 1) {
		sf_emit_if(code, BPF_JLT, ranges->low, out);
		sf_emit_if(code, BPF_JGT, ranges->high, out);
		sf_emit_goto(code, in);
	} else {
		sf_emit_if(code, BPF_JLT, ranges[half].low, &below);
		sf_emit_if(code, BPF_JLE, ranges[half].high, in);
		search_ranges(code, ranges + half + 1, count - half - 1, in, out);
		sf_emit_place(code, &below);
		search_ranges(code, ranges, half, in, out);
	}
}

/* Compares a word at a time, up to the end of a prefix or through the zero after a name. */
static void match_comm(struct compiler *compiler, const struct sf_field *field,
		       const struct sf_pattern *pattern, struct sf_label *match)
{
	size_t len = pattern->len + (pattern->kind == SF_PATTERN_EXACT);
	u64 words[SF_COMM_LEN / sizeof(u64)] = { 0 }, masks[ARRAY_SIZE(words)] = { 0 };
	struct sf_label differs = { 0 };

	memcpy(words, pattern->text, len);
	memset(masks, 0xff, len);
	for (size_t i = 0; i < ARRAY_SIZE(words) && masks[i]; i++) {
		load(compiler, field->offset + i * sizeof(u64), sizeof(u64), masks[i]);
		sf_emit_if(&compiler->code, BPF_JNE, words[i], &differs);
	}
	sf_emit_goto(&compiler->code, match);
	sf_emit_place(&compiler->code, &differs);
}

static void jump_if_ruled_out(struct compiler *compiler, u64 bits, struct sf_label *label)
{
	load(compiler, offsetof(struct sf_values, ruled_out), sizeof(u64), bits);
	sf_emit_if(&compiler->code, BPF_JEQ, bits, label);
}

static void compile_test(struct compiler *compiler, const struct sf_test *test, bool want,
			 struct sf_label *may, struct sf_label *cannot)
{
	struct sf_label *in = want != test->negated ? may : cannot;
	struct sf_label *out = want != test->negated ? cannot : may;
	const struct sf_field *field = &test->field;

	if (test->has_bits) {
		u64 bits = excluding_bits(test, want, compiler->available);

		compiler->code_bits |= bits;
		jump_if_ruled_out(compiler, bits, cannot);
		sf_emit_goto(&compiler->code, may);
		return;
	}
	jump_if_absent(compiler, field, test->na ? in : cannot);
	if (field->needs == SF_HAS_SPAN) {
		sf_emit_goto(&compiler->code, may);
	} else if (field->type == SF_TYPE_EVENT) {
		sf_emit_goto(&compiler->code, test->event_matches ? in : out);
	} else if (field->type == SF_TYPE_COMM) {
		sf_vec_for_each(pattern, &test->patterns)
			match_comm(compiler, field, pattern, in);
		sf_emit_goto(&compiler->code, out);
	} else {
		load(compiler, field->offset, field->size, test->mask);
		if (test->bias)
			sf_emit_xor(&compiler->code, test->bias);
		search_ranges(&compiler->code, test->ranges.at, test->ranges.count, in, out);
	}
}

static void compile_node(struct compiler *compiler, const struct sf_node *node, bool want,
			 struct sf_label *may, struct sf_label *cannot)
{
	bool all = sf_node_needs_all(node, want);

	if (!can_rule_out(compiler, node, want)) {
		sf_emit_goto(&compiler->code, may);
		return;
	}
	if (node->kind == SF_NODE_LEAF) {
		compile_test(compiler, sf_leaf_test(compiler->bound, node), want, may, cannot);
		return;
	}
	for (size_t i = 0; i < node->children.count; i++) {
		bool last = i + 1 == node->children.count;
		struct sf_label next = { 0 };

		compile_node(compiler, node->children.at[i], sf_node_passes_down(node, want),
			     all && !last ? &next : may, all || last ? cannot : &next);
		sf_emit_place(&compiler->code, &next);
	}
}

static void compile_term(struct compiler *compiler, s32 term)
{
	const struct sf_node *node = &compiler->bound->terms.at[term].node;
	struct sf_label passed = { 0 }, rejected = { 0 }, lacking = { 0 };
	u64 checked = 0;

	compile_node(compiler, node, true, &passed, &rejected);
	sf_emit_place(&compiler->code, &rejected);
	sf_node_for_each_test(test, compiler->bound, node)
	{
		if (test->has_bits && test->field.type != SF_TYPE_STACK)
			jump_if_ruled_out(compiler, SF_NOT_YES(test->bits) | SF_NOT_NO(test->bits),
					  &lacking);
		if ((!decides(test, compiler->available) &&
		     !(test->field.needs & compiler->available & SF_HAS_SPAN)) ||
		    (checked & test->field.needs && test->field.type != SF_TYPE_MEM))
			continue;
		jump_if_absent(compiler, &test->field, &lacking);
		checked |= test->field.needs;
	}
	sf_emit_return(&compiler->code, SF_REJECT(term, 0));
	sf_emit_place(&compiler->code, &lacking);
	sf_emit_return(&compiler->code, SF_REJECT(term, 1));
	sf_emit_place(&compiler->code, &passed);
}

void sf_bound_filter_compile(const struct sf_bound_filter *bound, u64 available,
			     struct sf_bpf_code *code)
{
	struct compiler compiler = { .bound = bound, .available = available };

	for (size_t term = 0; term < bound->terms.count; term++)
		compile_term(&compiler, (s32)term);
	sf_emit_return(&compiler.code, SF_KEEP);
	*code = (struct sf_bpf_code){ compiler.code.insns.at, compiler.code.insns.count,
				      compiler.reads, compiler.code_bits };
}
