/* SPDX-License-Identifier: LGPL-2.1 */
/* What the running kernel has, and what this user may do with it. Probed, never guessed. */
#ifndef SF_HOST_HOST_H
#define SF_HOST_HOST_H

#include <linux/perf_event.h>

#include "base/cpus.h"
#include "base/error.h"

#define SF_KERNEL_BTF "/sys/kernel/btf/vmlinux"

struct btf;
struct btf_type;

struct sf_host {
	bool perf;	  /* events can be opened at all */
	bool kernel_mode; /* and may sample the kernel */
	bool cpu_wide;	  /* and may watch whole CPUs */
	bool bpf;	  /* our programs can be loaded */
	bool build_ids;
	bool counts_lost; /* PERF_FORMAT_LOST */
	bool weight_struct;
	bool page_sizes;
	bool cgroups;
	/* Whether a program sees the whole sample. A function, because finding out is slow. */
	bool (*prepares_samples)(void);
	bool (*ibs_gives_access)(
		void); /* an address, data_src and weight, and not just registers */
	bool (*throttles_groups)(void); /* as a whole, and tells of that for the leader alone */
	int paranoid;
	u32 pid_ns; /* the inode of our PID namespace; 0 for the initial one */
	u32 long_size;
	u32 max_stack;
	u64 max_rate;
	u64 max_files; /* the hard limit on descriptors */
	u64 lockable;  /* bytes that all our rings may take */
	u64 memory;    /* bytes that are available without swapping, within our cgroup's limit */
	u32 nr_cpus;   /* one more than the highest possible CPU */
	struct sf_cpus present;
};

void sf_host_probe(struct sf_host *host);

/* What would give this user each ability, as the end of a sentence. The caller frees it. */
char *sf_host_how_to_perf(const struct sf_host *host, int paranoid_needed);
const char *sf_host_how_to_bpf(void);

/* The kernel's BTF, loaded on first use and kept; or NULL. */
const struct btf *sf_host_btf(void);
/* Its type of BTF_KIND_* @kind, or NULL. */
const struct btf_type *sf_host_type(const char *name, u32 kind);
bool sf_host_has_function(const char *name);
/* The number of parameters of a function, or of a typedef for one, of BTF_KIND_* @kind; or 0. */
u32 sf_host_nr_params(const char *name, u32 kind);

/* Returns a close-on-exec descriptor, or a negative errno. */
int sf_perf_open(const struct perf_event_attr *attr, int pid, int cpu, int group,
		 unsigned long flags);

/* Raises the limit on descriptors to the hard one, or with privilege to @needed if that is more. */
void sf_raise_file_limit(u64 needed);

#endif
