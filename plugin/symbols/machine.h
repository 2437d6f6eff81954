/* SPDX-License-Identifier: LGPL-2.1 */
/* The recorded machine's tasks and mappings, replayed in time order, and the names they give. */
#ifndef SF_SYMBOLS_MACHINE_H
#define SF_SYMBOLS_MACHINE_H

#include "base/out.h"
#include "model/session.h"

#define SF_BUILD_ID_MAX 20
#define SF_KERNEL_PID	((u32)-1)

struct sf_build_id {
	u8 size; /* 0 if unknown */
	u8 bytes[SF_BUILD_ID_MAX];
};

struct sf_mmap {
	u32 pid; /* SF_KERNEL_PID for the kernel and its modules */
	u64 start;
	u64 len;
	u64 pgoff;
	bool exec;
	const char *path; /* as perf has it: "//anon", "[heap]", "[kernel.kallsyms]_text" */
	struct sf_build_id build_id;
	u32 major; /* with minor and inode, tells the file when there is no build id */
	u32 minor;
	u64 inode;
	u64 generation; /* of the inode; 0 if unknown */
};

struct sf_held;

/*
 * @frame has the names for an earlier one with the same ip and unnamed_in. It is not the session's.
 */
typedef void sf_named_fn(void *context, const struct sf_frame *frame);

struct sf_machine_options {
	const char *symfs; /* or NULL */
	/* Recorded here since the last boot, so this kernel's symbols and vdso apply. */
	bool this_boot;
	/* Do without the lines of the system's debug files that are slow to unpack. */
	bool hurry;
	/* Show what the recorder's BPF programs do as the one frame SF_OWN_FRAME. */
	bool own_frames;
	/* Say nothing of files that are missing or have changed. */
	bool silent;
	/* Set while the recorded programs run, so that their files may still change. */
	struct sf_held *held;
	/* If set, it is told of generated code that gets its name, or another, after it was
	 * sampled. */
	sf_named_fn *named;
	/*
	 * If set, it decides whether to go on waiting for debuginfod. For the last @silence of
	 * those nanoseconds, nothing has come from the server.
	 */
	bool (*may_wait)(void *context, u64 waited, u64 silence);
	void *context;
};

struct sf_machine;

/* Names and frames go into @session, whose origin is read when first needed. */
struct sf_machine *sf_machine_new(struct sf_session *session,
				  const struct sf_machine_options *options);
void sf_machine_free(struct sf_machine *machine);

/* Side-band events. Strings are copied. */
void sf_machine_comm(struct sf_machine *machine, u32 pid, u32 tid, const char *comm, bool exec);
void sf_machine_fork(struct sf_machine *machine, u32 pid, u32 tid, u32 ppid, u32 ptid);
void sf_machine_exit(struct sf_machine *machine, u32 pid, u32 tid);
void sf_machine_mmap(struct sf_machine *machine, const struct sf_mmap *map);
void sf_machine_cgroup(struct sf_machine *machine, u64 id, const char *path);
void sf_machine_ksymbol(struct sf_machine *machine, u64 addr, u32 len, const char *name);
/* What the file at @path was when it was recorded, from a table in the recording's header. */
void sf_machine_build_id(struct sf_machine *machine, const char *path,
			 const struct sf_build_id *id);
/* The paths of @pid and of its later children lie under @root, as in a container. */
void sf_machine_root(struct sf_machine *machine, u32 pid, const char *root);
void sf_machine_cmdline(struct sf_machine *machine, u32 pid, const char *cmdline);
/* What the running process @pid calls itself, in its own PID namespace; 0 if it is gone. */
u32 sf_inner_pid(u32 pid);
/* The id that @pid has in its own PID namespace, which names its map of generated code. */
void sf_machine_inner_pid(struct sf_machine *machine, u32 pid, u32 inner_pid);

/*
 * The mappings that follow were made by this CLOCK_REALTIME nanosecond. A file that has no build id
 * and was written later has changed.
 */
void sf_machine_wall_time(struct sf_machine *machine, u64 time);

/* The fork that follows happened at this time, by the records' clock. */
void sf_machine_time(struct sf_machine *machine, u64 time);

/* The process of thread @tid, or @tid if it is unknown. */
u32 sf_machine_pid_of(struct sf_machine *machine, u32 tid);

/*
 * Adds to @record what it lacks of @wants (see struct sf_sink), and sets the bits in v.has. With
 * SF_HAS_FRAME comes a branch's target, and with SF_HAS_STACK a waker's stack; cgroup_path and
 * cmdline come always. Stacks hold until the next record. An unknown address still gets a frame,
 * without names.
 */
void sf_machine_resolve(struct sf_machine *machine, struct sf_record *record, u64 wants);

/*
 * Unwinds the user stack of @record as far as earlier stacks have shown the way, and changes
 * nothing, so that several threads may do it at once. @result->callers has room for
 * SF_MAX_UNWOUND. The result holds until the next sf_machine_age().
 */
void sf_machine_unwind_ahead(const struct sf_machine *machine, const struct sf_record *record,
			     u64 wants, struct sf_unwound *result);

/* As many of the smallest frames as fit in the largest copy of a stack. */
#define SF_MAX_UNWOUND 4096

/*
 * For a machine with held files: the records before @time have been seen. Looks at files again, and
 * forgets dead tasks and what only they had mapped.
 */
void sf_machine_age(struct sf_machine *machine, u64 time);
/* Reads every map of generated code to its end, for the names that came late. */
void sf_machine_name_late(struct sf_machine *machine);

/* How many of the session's frames were first needed for processes that are gone. */
size_t sf_machine_dead_frames(const struct sf_machine *machine);
/* Does sf_session_forget_frames(), and forgets them itself. */
void sf_machine_forget_frames(struct sf_machine *machine);

/* Appends side-band records that would give a new machine the same tasks and mappings. */
void sf_machine_save(const struct sf_machine *machine, struct sf_out *out);
/* About how many records that would be. */
size_t sf_machine_size(const struct sf_machine *machine);

/* A hint that the frame of @ip will soon be wanted, for a source that reads ahead. */
void sf_machine_expect(struct sf_machine *machine, u32 pid, u64 ip);

/*
 * The code that @pid has at @addr, and in *@len how many bytes follow; or NULL. It holds as long as
 * the machine. sf_machine_generation() changes whenever any answer may have.
 */
const u8 *sf_machine_code(struct sf_machine *machine, u32 pid, u64 addr, size_t *len);
/* The file of that code, or NULL. */
const struct sf_binary *sf_machine_binary(struct sf_machine *machine, u32 pid, u64 addr);
u64 sf_machine_generation(const struct sf_machine *machine);

#endif
