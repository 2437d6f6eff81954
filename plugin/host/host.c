// SPDX-License-Identifier: LGPL-2.1
#include "host/host.h"

#include <bpf/bpf.h>
#include <bpf/btf.h>
#include <bpf/libbpf.h>
#include <limits.h>
#include <linux/capability.h>
#include <sched.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <sys/utsname.h>

#include "base/file.h"
#include "host/cgroup.h"

#define INITIAL_PID_NS 0xeffffffcU
/* Debian's and Android's kernels have this level, which bars all but CAP_SYS_ADMIN. */
#define PARANOID_BARRED 3

int sf_perf_open(const struct perf_event_attr *attr, int pid, int cpu, int group,
		 unsigned long flags)
{
	struct perf_event_attr copy = *attr;
	long fd;

	copy.size = sizeof(copy);
	fd = syscall(SYS_perf_event_open, &copy, pid, cpu, group, flags | PERF_FLAG_FD_CLOEXEC);
	return fd < 0 ? -errno : (int)fd;
}

/* perf_event_open() checks the attributes before the pid, so ESRCH means that they are valid. */
static bool accepts(struct perf_event_attr attr, bool kernel_mode)
{
	attr.type = PERF_TYPE_SOFTWARE;
	attr.config = PERF_COUNT_SW_DUMMY;
	attr.exclude_kernel = !kernel_mode;
	return sf_perf_open(&attr, INT_MAX, -1, -1, 0) == -ESRCH;
}

static bool may_watch_cpus(void)
{
	const struct perf_event_attr attr = {
		.type = PERF_TYPE_SOFTWARE,
		.config = PERF_COUNT_SW_DUMMY,
		.disabled = 1,
		.exclude_kernel = 1,
	};
	sf_cleanup(close) int fd = sf_perf_open(&attr, -1, sched_getcpu(), -1, 0);

	return fd >= 0;
}

/* The programs read the kernel's pointers as 64 bits. */
static bool kernel_is_64_bit(void)
{
	struct utsname names;

	return sizeof(long) == 8 || (!uname(&names) && strstr(names.machine, "64"));
}

static bool may_load_bpf(void)
{
	static const struct bpf_insn return_zero[] = {
		{ .code = BPF_ALU64 | BPF_MOV | BPF_K },
		{ .code = BPF_JMP | BPF_EXIT },
	};
	sf_cleanup(close) int fd = bpf_prog_load(BPF_PROG_TYPE_PERF_EVENT, NULL, "GPL", return_zero,
						 ARRAY_SIZE(return_zero), NULL);

	return fd >= 0 && !access(SF_KERNEL_BTF, R_OK) && kernel_is_64_bit();
}

const struct btf *sf_host_btf(void)
{
	static struct btf *btf;

	if (!btf && !access(SF_KERNEL_BTF, R_OK))
		btf = btf__parse_raw(SF_KERNEL_BTF);
	return btf;
}

const struct btf_type *sf_host_type(const char *name, u32 kind)
{
	const struct btf *btf = sf_host_btf();
	s32 id = btf ? btf__find_by_name_kind(btf, name, kind) : -1;

	return id > 0 ? btf__type_by_id(btf, id) : NULL;
}

u32 sf_host_nr_params(const char *name, u32 kind)
{
	const struct btf_type *type = sf_host_type(name, kind);

	while (type && !btf_is_func_proto(type))
		type = btf__type_by_id(sf_host_btf(), type->type);
	return type ? btf_vlen(type) : 0;
}

bool sf_host_has_function(const char *name)
{
	return sf_host_type(name, BTF_KIND_FUNC);
}

/* perf_prepare_header() came with the change that runs perf_prepare_sample() before BPF. */
static bool prepares_samples(void)
{
	return sf_host_has_function("perf_prepare_header");
}

/* The driver learnt that in the release in which samples got these flags. */
static bool ibs_gives_access(void)
{
	const struct btf_type *data = sf_host_type("perf_sample_data", BTF_KIND_STRUCT);

	for (u16 i = 0; data && i < btf_vlen(data); i++)
		if (!strcmp(btf__name_by_offset(sf_host_btf(), btf_members(data)[i].name_off),
			    "sample_flags"))
			return true;
	return false;
}

static bool throttles_groups(void)
{
	return sf_host_has_function("perf_event_unthrottle_group") ||
	       sf_host_has_function("perf_event_throttle_group");
}

static long setting(const char *name, long otherwise)
{
	sf_cleanup(free) char *line = sf_read_line("/proc/sys/kernel/perf_event_%s", name);

	return line ? strtol(line, NULL, 10) : otherwise;
}

static u64 lockable_bytes(int paranoid)
{
	sf_cleanup(free) char *status = sf_read_line("/proc/self/status");
	const char *caps = status ? strstr(status, "\nCapEff:") : NULL;
	struct rlimit limit;

	if (paranoid < 0 || getrlimit(RLIMIT_MEMLOCK, &limit) || limit.rlim_cur == RLIM_INFINITY ||
	    (caps && strtoull(caps + strlen("\nCapEff:"), NULL, 16) >> CAP_IPC_LOCK & 1))
		return UINT64_MAX;
	return limit.rlim_cur + 1024ULL * setting("mlock_kb", 0) * sysconf(_SC_NPROCESSORS_ONLN);
}

static u64 available_memory(void)
{
	sf_cleanup(free) char *info = sf_read_line("/proc/meminfo");
	const char *line = info ? strstr(info, "\nMemAvailable:") : NULL;
	u64 available =
		line ? strtoull(line + strlen("\nMemAvailable:"), NULL, 10) * 1024 : UINT64_MAX;
	u64 limit = sf_cgroup_memory_limit();

	return sf_min(available, limit);
}

static u64 max_files(void)
{
	struct rlimit limit = { 0 };

	getrlimit(RLIMIT_NOFILE, &limit);
	return limit.rlim_max;
}

void sf_host_probe(struct sf_host *host)
{
	typedef struct perf_event_attr attr;
	int nr_cpus = libbpf_num_possible_cpus();
	struct stat ns;

	*host = (struct sf_host){
		.perf = accepts((attr){ 0 }, false),
		.kernel_mode = accepts((attr){ 0 }, true),
		.cpu_wide = may_watch_cpus(),
		.build_ids = accepts((attr){ .build_id = 1 }, false),
		.counts_lost = accepts((attr){ .read_format = PERF_FORMAT_LOST }, false),
		.weight_struct = accepts((attr){ .sample_type = PERF_SAMPLE_WEIGHT_STRUCT }, false),
		.page_sizes = accepts((attr){ .sample_type = PERF_SAMPLE_CODE_PAGE_SIZE }, false),
		.cgroups = accepts((attr){ .sample_type = PERF_SAMPLE_CGROUP }, false),
		.prepares_samples = prepares_samples,
		.ibs_gives_access = ibs_gives_access,
		.throttles_groups = throttles_groups,
		.paranoid = (int)setting("paranoid", INT_MIN),
		.max_stack = setting("max_stack", PERF_MAX_STACK_DEPTH),
		.long_size = kernel_is_64_bit() ? 8 : 4,
		.max_rate = setting("max_sample_rate", 100000),
		.nr_cpus = nr_cpus > 0 ? nr_cpus : sysconf(_SC_NPROCESSORS_CONF),
	};
	host->max_files = max_files();
	host->lockable = lockable_bytes(host->paranoid);
	host->memory = available_memory();
	sf_cpus_read(&host->present, SF_CPU_DIR "/present");
	host->bpf = host->cpu_wide && may_load_bpf();
	if (!stat("/proc/self/ns/pid", &ns) && ns.st_ino != INITIAL_PID_NS)
		host->pid_ns = ns.st_ino;
}

char *sf_host_how_to_perf(const struct sf_host *host, int paranoid_needed)
{
	if (host->paranoid == INT_MIN)
		return sf_strdup("boot a kernel built with CONFIG_PERF_EVENTS");
	if (host->paranoid <= paranoid_needed || !geteuid())
		return sf_strdup(
			"a container or a security policy forbids it; grant CAP_PERFMON and allow perf_event_open");
	return sf_format(
		"kernel.perf_event_paranoid is %d; use sudo, %sor run 'sysctl kernel.perf_event_paranoid=%d'",
		host->paranoid, host->paranoid >= PARANOID_BARRED ? "" : "get CAP_PERFMON, ",
		paranoid_needed);
}

const char *sf_host_how_to_bpf(void)
{
	if (access(SF_KERNEL_BTF, F_OK))
		return "boot a kernel built with CONFIG_DEBUG_INFO_BTF";
	if (!kernel_is_64_bit())
		return "boot a 64-bit kernel";
	return "use sudo, or get CAP_BPF and CAP_PERFMON";
}

void sf_raise_file_limit(u64 needed)
{
	u64 hard = max_files();

	if (needed <= hard || setrlimit(RLIMIT_NOFILE, &(struct rlimit){ needed, needed }))
		setrlimit(RLIMIT_NOFILE, &(struct rlimit){ hard, hard });
}
