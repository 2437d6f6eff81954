/* SPDX-License-Identifier: LGPL-2.1 */
/* What a machine is made of, for the files that implement it. */
#ifndef SF_SYMBOLS_STATE_H
#define SF_SYMBOLS_STATE_H

#include "symbols/kernel.h"
#include "symbols/tasks.h"
#include "symbols/walk.h"

/* An address that was looked up lately. */
struct sf_site {
	u64 ip;
	u64 tag; /* whose address, and how it was asked for; 0 in a free entry */
	const struct sf_frame *frame;
	const struct sf_rule *rule; /* once a stack has been unwound through it */
};

/* Each address has one entry that it can be in. */
struct sf_sites {
	struct sf_site *at;
	size_t mask;
	size_t misses; /* since it last grew */
};

struct sf_frames {
	const struct sf_frame **at;
	size_t room;
	/*
	 * Hot code gives one stack again and again. This is the latest, and what it was made from.
	 */
	struct sf_stack last;
	struct sf_stack_key {
		u64 stamp;
		u64 kernel_stamp;
		u32 how;
		u32 max_ips;
	} key;
	SF_VEC(u64) ips; /* empty if it was unwound */
};

struct sf_machine {
	struct sf_session *session;
	char *symfs;
	struct sf_dsos dsos;
	struct sf_kernel kernel;
	u64 kernel_stamp;	   /* like the stamp of struct sf_process, and unique among those */
	const struct sf_name *bpf; /* the dso of BPF programs, with options.own_frames */
	u64 now;		   /* the time of the record in hand */
	u64 wall_time;
	size_t cmdline_bytes;
	u64 next_sweep;
	u64 sweeps;
	u64 swept_deaths; /* how many tasks had died by the last sweep */
	struct sf_map cgroups;
	struct sf_sites sites;
	struct sf_frames stack;
	struct sf_frames waker_stack;
	u64 abi;		      /* of the last registers seen */
	const struct sf_arch *arch;   /* for that, or NULL */
	const struct sf_arch *native; /* the 64-bit one, once it was needed; or NULL */
	bool told_of_arch;
	struct sf_process nobody; /* stands in for the process of a record that names none */
	struct sf_tasks tasks;
};

/* How an address is looked up. */
enum sf_lookup {
	SF_LOOKUP_KERNEL = 1,
	SF_LOOKUP_RETURN = 2, /* it follows a call, and the call is what is meant */
	SF_LOOKUP_LINES = 4,
	SF_LOOKUP_SYSCALL = 8, /* it follows a system call, whose line is the one meant */
	SF_LOOKUP_BITS = 4,
};

/* Also empties a table that is in use. */
void sf_sites_init(struct sf_sites *sites);
struct sf_site *sf_site_fill(struct sf_machine *machine, struct sf_process *process, u64 ip,
			     unsigned int how, u64 tag);

static inline struct sf_site *sf_sites_entry(const struct sf_sites *sites, u64 ip, u64 tag)
{
	return &sites->at[((ip + (tag << 20)) * 0x9e3779b97f4a7c15ULL >> 40) & sites->mask];
}

/* The site holds until the next lookup. */
static inline struct sf_site *sf_site_of(struct sf_machine *machine, struct sf_process *process,
					 u64 ip, unsigned int how)
{
	u64 stamp = how & SF_LOOKUP_KERNEL ? machine->kernel_stamp : process->stamp;
	u64 tag = stamp << SF_LOOKUP_BITS | how;
	struct sf_site *site = sf_sites_entry(&machine->sites, ip, tag);

	if (sf_unlikely(site->ip != ip || site->tag != tag))
		return sf_site_fill(machine, process, ip, how, tag);
	return site;
}

/*
 * Puts the frame of @walk, which is a caller's, and all those above it in @callers, and returns
 * their number. It gives 0 where the full walk is needed.
 */
size_t sf_retrace(const struct sf_machine *machine, const struct sf_process *process,
		  const struct sf_walk *walk, unsigned int lines, const struct sf_frame **callers);

/* Makes frames of @raw in @frames, whose first place stays free. @how is 0 or SF_LOOKUP_LINES. */
struct sf_stack sf_stack_resolve(struct sf_machine *machine, struct sf_process *process,
				 const struct sf_raw_stack *raw, unsigned int how,
				 struct sf_frames *frames);

#endif
