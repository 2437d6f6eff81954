/* SPDX-License-Identifier: LGPL-2.1 */
/* Call stacks held once, so that work on a stack is done once however many records have it. */
#ifndef SF_AGGREGATE_CHAINS_H
#define SF_AGGREGATE_CHAINS_H

#include "output/aggregate/table.h"
#include "print/frame.h"

/* What makes two frames the same. A stored frame has nothing more than that. */
enum sf_grain {
	SF_GRAIN_FUNCTION, /* the function and its DSO */
	SF_GRAIN_INLINE,   /* the same, and each inlined call is a frame of its own */
	SF_GRAIN_SITE,	   /* the offset of each call in its function, but not its address */
	SF_GRAIN_ADDRESS,  /* the address too */
};

struct sf_chain {
	void *memo; /* the caller's cache, for its last lookup of this chain */
	u32 id;	    /* counts from 0 */
	u32 depth;
	bool truncated;
	u32 frames[]; /* their ids in the store, innermost first */
};

/* Ready once @store and @grain are set in a zeroed one. */
struct sf_chains {
	struct sf_session *store; /* holds the frames; may be the records' own session */
	enum sf_grain grain;
	bool skips_scheduler; /* the stack of a wait starts at what called the scheduler */
	struct sf_map index;
	SF_VEC(u32) stored; /* by a record's frame id: 1 + where its frames start in @runs */
	SF_VEC(u32) runs;   /* a count, then that many ids */
	SF_VEC(u32) scratch;
};

void sf_chains_release(struct sf_chains *chains);
/* Call this before adding records of another session, whose frame ids start again at 0. */
void sf_chains_forget_input(struct sf_chains *chains);

/* The chain of the record's stack, or else of its own frame alone, or else an empty one. */
struct sf_chain *sf_chains_add(struct sf_chains *chains, const struct sf_record *record);
struct sf_chain *sf_chains_add_stack(struct sf_chains *chains, const struct sf_stack *stack);
/* The stack that sf_chains_add() takes, which holds as long as @record. */
struct sf_stack sf_chains_stack_of(const struct sf_chains *chains, const struct sf_record *record);

static inline const struct sf_frame *sf_chain_frame(const struct sf_chains *chains,
						    const struct sf_chain *chain, u32 level)
{
	return chains->store->frames.at[chain->frames[level]];
}

/* The innermost frame outside the kernel and the C library, or else the innermost; or NULL. */
const struct sf_frame *sf_chain_caller(const struct sf_chains *chains,
				       const struct sf_chain *chain);
/* The same for a record, where the scheduler is no caller either. */
const struct sf_frame *sf_record_caller(const struct sf_record *record);
/* Adds the cell @name to the table's row. In text its frames go below the row. */
void sf_chain_put(const struct sf_chains *chains, const struct sf_chain *chain, const char *name,
		  struct sf_table *table);

/* The frame that a record counts under, or NULL. For a wait it is the innermost user frame. */
const struct sf_frame *sf_record_frame(const struct sf_record *record);

/* The duration of a wait or a span, or else the record's period, or else 1. */
static inline u64 sf_record_weight(const struct sf_record *record)
{
	if (sf_record_has(record, SF_HAS_DURATION))
		return record->v.duration;
	return sf_record_has(record, SF_HAS_PERIOD) ? record->v.period : 1;
}

#define SF_TRUNCATED "[truncated]"

#endif
