// SPDX-License-Identifier: LGPL-2.1
#include "output/aggregate/chains.h"

#define INDENTATION "      "

struct wanted_chain {
	const u32 *frames;
	u32 depth;
	bool truncated;
};

void sf_chains_release(struct sf_chains *chains)
{
	sf_map_release(&chains->index, free);
	free(chains->stored.at);
	free(chains->runs.at);
	free(chains->scratch.at);
}

void sf_chains_forget_input(struct sf_chains *chains)
{
	chains->stored.count = chains->runs.count = 0;
}

static const struct sf_name *store_name(struct sf_chains *chains, const struct sf_name *name)
{
	return name ? sf_session_name(chains->store, name->text, name->len) : NULL;
}

static u32 store_function(struct sf_chains *chains, const struct sf_frame *frame,
			  const struct sf_name *sym)
{
	struct sf_frame copy = {
		.kernel = frame->kernel,
		.sym = store_name(chains, sym),
		.label = sym ? NULL : store_name(chains, frame->label),
		.dso = store_name(chains, frame->dso),
	};

	return sf_session_frame(chains->store, &copy)->id;
}

static u32 store_place(struct sf_chains *chains, const struct sf_frame *frame)
{
	sf_cleanup(free) struct sf_inline *inlines = sf_alloc(frame->nr_inlines, sizeof(*inlines));
	struct sf_frame copy = *frame;

	copy.text_map = store_name(chains, frame->text_map);
	if (chains->grain == SF_GRAIN_SITE && (frame->sym || frame->label)) {
		copy.ip = copy.file_offset = 0;
		copy.text_map = NULL;
	}
	copy.unnamed_in = 0;
	copy.sym = store_name(chains, frame->sym);
	copy.label = store_name(chains, frame->label);
	copy.dso = store_name(chains, frame->dso);
	copy.file = store_name(chains, frame->file);
	copy.inlines = inlines;
	for (u32 i = 0; i < frame->nr_inlines; i++) {
		inlines[i] = frame->inlines[i];
		inlines[i].sym = store_name(chains, frame->inlines[i].sym);
		inlines[i].file = store_name(chains, frame->inlines[i].file);
	}
	return sf_session_frame(chains->store, &copy)->id;
}

/*
 * Stores what one frame of a record becomes: a count, that many ids, and the id to use in place of
 * the first when the frame is a stack's innermost. SF_GRAIN_SITE keeps only the function of that
 * frame, since its address is where the sample fell and not a call site.
 */
static void add_run(struct sf_chains *chains, const struct sf_frame *frame)
{
	u32 inlines = chains->grain == SF_GRAIN_INLINE ? frame->nr_inlines : 0;
	size_t start = chains->runs.count;
	u32 id;

	*sf_vec_add(&chains->runs) = inlines + 1;
	for (u32 i = 0; i < inlines; i++)
		*sf_vec_add(&chains->runs) = store_function(chains, frame, frame->inlines[i].sym);
	id = chains->grain >= SF_GRAIN_SITE ? store_place(chains, frame) :
					      store_function(chains, frame, frame->sym);
	*sf_vec_add(&chains->runs) = id;
	id = chains->grain == SF_GRAIN_SITE ? store_function(chains, frame, frame->sym) :
					      chains->runs.at[start + 1];
	*sf_vec_add(&chains->runs) = id;
	while (chains->stored.count <= frame->id)
		sf_vec_add(&chains->stored);
	chains->stored.at[frame->id] = start + 1;
}

static const u32 *run_of(struct sf_chains *chains, const struct sf_frame *frame)
{
	if (sf_unlikely(frame->id >= chains->stored.count || !chains->stored.at[frame->id]))
		add_run(chains, frame);
	return &chains->runs.at[chains->stored.at[frame->id] - 1];
}

static u32 fill_scratch(struct sf_chains *chains, const struct sf_stack *stack)
{
	u32 depth = 0;

	for (u32 level = 0; level < stack->depth; level++) {
		const u32 *run = run_of(chains, stack->frames[level]);
		u32 count = *run++;

		if (sf_unlikely(depth + count > chains->scratch.room))
			chains->scratch.at = sf_vec_grow(chains->scratch.at, &chains->scratch.room,
							 depth + count, sizeof(u32));
		chains->scratch.at[depth++] = run[level ? 0 : count];
		for (u32 i = 1; sf_unlikely(i < count); i++)
			chains->scratch.at[depth++] = run[i];
	}
	return depth;
}

static bool chain_matches(const void *value, const void *key)
{
	const struct wanted_chain *wanted = key;
	const struct sf_chain *chain = value;

	return chain->depth == wanted->depth && chain->truncated == wanted->truncated &&
	       (!chain->depth ||
		!memcmp(chain->frames, wanted->frames, chain->depth * sizeof(u32)));
}

static void skip_scheduler(struct sf_stack *stack)
{
	for (; stack->depth > 1 && sf_frame_is_scheduler(*stack->frames); stack->depth--)
		stack->frames++;
}

struct sf_stack sf_chains_stack_of(const struct sf_chains *chains, const struct sf_record *record)
{
	struct sf_stack stack = record->stack;

	if (!sf_record_has(record, SF_HAS_STACK) || !stack.depth)
		return (struct sf_stack){ &record->frame,
					  sf_record_has(record, SF_HAS_FRAME) && record->frame };
	if (record->kind == SF_KIND_OFFCPU && chains->skips_scheduler)
		skip_scheduler(&stack);
	return stack;
}

struct sf_chain *sf_chains_add_stack(struct sf_chains *chains, const struct sf_stack *stack)
{
	struct wanted_chain wanted;
	struct sf_chain *chain;
	u64 hash;

	wanted.depth = fill_scratch(chains, stack);
	wanted.frames = chains->scratch.at;
	wanted.truncated = stack->truncated;
	hash = sf_hash_bytes(wanted.frames, wanted.depth * sizeof(u32));
	chain = sf_map_find(&chains->index, hash, chain_matches, &wanted);
	if (chain)
		return chain;
	chain = sf_alloc(1, sizeof(*chain) + wanted.depth * sizeof(u32));
	chain->id = chains->index.count;
	chain->depth = wanted.depth;
	chain->truncated = wanted.truncated;
	for (u32 level = 0; level < wanted.depth; level++)
		chain->frames[level] = wanted.frames[level];
	sf_map_add(&chains->index, hash, chain);
	return chain;
}

struct sf_chain *sf_chains_add(struct sf_chains *chains, const struct sf_record *record)
{
	struct sf_stack stack = sf_chains_stack_of(chains, record);

	return sf_chains_add_stack(chains, &stack);
}

static bool is_in_libc(const struct sf_frame *frame)
{
	static const char *const names[] = { "libc", "libpthread", "ld-musl" };
	const char *name = frame->dso ? sf_base_name(frame->dso) : "";

	for (size_t i = 0; i < ARRAY_SIZE(names); i++)
		if (!strncmp(name, names[i], strlen(names[i])) &&
		    (name[strlen(names[i])] == '-' || name[strlen(names[i])] == '.'))
			return true;
	return false;
}

const struct sf_frame *sf_chain_caller(const struct sf_chains *chains, const struct sf_chain *chain)
{
	for (u32 level = 0; level < chain->depth; level++) {
		const struct sf_frame *frame = sf_chain_frame(chains, chain, level);

		if (!frame->kernel && !is_in_libc(frame))
			return frame;
	}
	return chain->depth ? sf_chain_frame(chains, chain, 0) : NULL;
}

const struct sf_frame *sf_record_caller(const struct sf_record *record)
{
	struct sf_stack stack =
		sf_chains_stack_of(&(struct sf_chains){ .skips_scheduler = true }, record);

	for (u32 level = 0; level < stack.depth; level++)
		if (!stack.frames[level]->kernel && !is_in_libc(stack.frames[level]))
			return stack.frames[level];
	return stack.depth && stack.frames[stack.depth - 1]->kernel ? stack.frames[0] :
								      sf_record_frame(record);
}

static void put_json(const struct sf_chains *chains, const struct sf_chain *chain,
		     struct sf_json *json)
{
	sf_json_begin(json, NULL, '[');
	for (u32 level = 0; level < chain->depth; level++) {
		sf_json_begin(json, NULL, '{');
		sf_frame_json(json, sf_chain_frame(chains, chain, level));
		sf_json_end(json, '}');
	}
	sf_json_end(json, ']');
	if (chain->truncated)
		sf_json_bool(json, "truncated", true);
}

void sf_chain_put(const struct sf_chains *chains, const struct sf_chain *chain, const char *name,
		  struct sf_table *table)
{
	struct sf_out *out;

	if (table->json) {
		if (chain->depth)
			put_json(chains, chain, sf_table_json(table, name));
		return;
	}
	out = sf_table_cell(table, name, SF_ALIGN_BELOW);
	if (!chain->depth)
		sf_out_str(out, INDENTATION SF_UNKNOWN "\n");
	for (u32 level = 0; level < chain->depth; level++) {
		sf_out_str(out, INDENTATION);
		sf_frame_describe(out, sf_chain_frame(chains, chain, level));
		sf_out_char(out, '\n');
	}
	sf_out_str(out, chain->truncated ? INDENTATION SF_TRUNCATED "\n\n" : "\n");
}

const struct sf_frame *sf_record_frame(const struct sf_record *record)
{
	if (record->kind == SF_KIND_OFFCPU && sf_record_has(record, SF_HAS_STACK))
		for (u32 level = 0; level < record->stack.depth; level++)
			if (!record->stack.frames[level]->kernel)
				return record->stack.frames[level];
	return sf_record_has(record, SF_HAS_FRAME) ? record->frame : NULL;
}
