/* SPDX-License-Identifier: LGPL-2.1 OR GPL-2.0 */
/* What the BPF programs and the recorder tell each other. */
#ifndef SF_MESSAGES_H
#define SF_MESSAGES_H

#include "code-tables.h"
#include "probe.h"
#include "stack-copy.h"
#include "values.h"

/* One event's counters on one CPU: whole cache lines, in an array that the recorder maps. */
struct sf_cpu_counters {
	__u64 verdicts[SF_VERDICTS]; /* SF_KEEP counts what was kept and found room */
	__u64 failed;		     /* kept, but found no room in the ring or the thread table */
	__u64 foreign;		     /* samples of a task or mode that is not recorded */
	__u64 filtered_duration;
	__u64 next;	     /* "next" of the latest sched_switch */
	__u64 switched;	     /* the time of that switch */
	__u64 preempt_count; /* its address on this CPU, once known */
	__u64 copies;	     /* how many have been sent that the next may share with */
	__u64 busy;	     /* how many probes are copying a stack */
	__u64 pad[6];
	/* The recorder writes these. */
	__u64 start;  /* when the recording began; 0 before that, and again while it ends */
	__u64 listed; /* waits that end on this CPU are wanted */
};

/* The first four bytes of what a program sends. They differ from the top half of any ip. */
enum sf_tag {
	SF_TAG_VALUES = 0x5f534601,
	SF_TAG_WAIT,
	SF_TAG_THREAD,
	SF_TAG_WAKER, /* a struct sf_stack_copy follows, for the next wait */
};

/* The words of struct sf_values that can be sent. */
#define SF_VALUE_WORDS (__builtin_offsetof(struct sf_values, ruled_out) / sizeof(__u64))
_Static_assert(SF_VALUE_WORDS <= 32, "a set of words has 32 bits");

/* What a program can fetch through helpers and its context, in the initial PID namespace. */
#define SF_LEAN_VALUES                                                                      \
	(SF_HAS_ADDR | SF_HAS_TIME | SF_HAS_PERIOD | SF_HAS_TID | SF_HAS_CPU | SF_HAS_UID | \
	 SF_HAS_COMM | SF_HAS_IP | SF_HAS_MODE | SF_HAS_SPAN)

/* Besides the members, the tasks of this real uid count; but not the recorder's own. */
struct sf_followed_user {
	__u32 uid;
	__u32 recorder; /* its pid; 0 if no user is followed */
};

struct sf_sample_config {
	__u64 reads;  /* SF_HAS_*: the values to fetch */
	__u64 late;   /* those of the task's among them that only a kept sample needs */
	__u32 words;  /* bit n: send the nth word of struct sf_values with a kept sample */
	__u32 pid_ns; /* the inode of the user's PID namespace; 0 for the initial one */
	struct sf_followed_user user;
	__u8 pass;   /* the event itself writes a kept sample */
	__u8 decode; /* the filter reads mem */
	__u8 zero_is_address;
	__u8 follow;	 /* only tasks in the members map count */
	__u8 skip_modes; /* bit n: samples in enum sf_mode n do not count */
	__u8 never;	 /* 0, which only the verifier knows */
	__u8 quirks;	 /* enum sf_quirk */
	__u8 pad;
	struct sf_copy_config copy;
	struct sf_code_config code;
	/* For a probe, which fires in any task. */
	__u64 cgroup;	/* only tasks in or under this one count, unless it is 0 */
	__u64 recorder; /* its pid */
	struct sf_probe_config probe;
};

struct sf_follow_config {
	__u32 pid_ns;
	__u8 by_process; /* the wanted map holds process ids, not thread ids */
	__u8 inherit;
	__u8 from_exec; /* the wanted tasks count only once they have exec'ed */
	__u8 pad;
};

/* A thread's id as the kernel and ftrace have it, and as the user sees it. */
struct sf_id_pair {
	__u32 global;
	__u32 local;
};

struct sf_offcpu_config {
	__u64 reads;
	__u64 cgroup;	      /* only tasks in or under this one count, unless it is 0 */
	__s64 preempt_count;  /* where x86 keeps it, in bytes from the CPU's run queue; or 0 */
	__u32 interrupt_mask; /* the bits of that count that are set in an interrupt */
	__u32 pid_ns;
	struct sf_followed_user user;
	__u8 follow;
	__u8 has_prev_state; /* sched_switch has a fourth argument */
	__u8 waker_stack;
	__u8 copies_waker; /* else the kernel walks the waker's frame pointers */
	__u8 pad[4];
	struct sf_copy_config copy;
	struct sf_code_config code;
};

enum sf_waker {
	SF_WAKER_NONE,
	SF_WAKER_TASK,
	SF_WAKER_INTERRUPT,
	SF_WAKER_COPIED, /* a task, whose stack came in the message before */
};

#define SF_BPF_FRAMES 64

struct sf_bpf_stack {
	__u32 nr_kernel;
	__u32 nr_user;
	__u64 kernel[SF_BPF_FRAMES];
	__u64 user[SF_BPF_FRAMES];
};

struct sf_bpf_task {
	__u32 pid;
	__u32 tid;
	char comm[SF_COMM_LEN];
};

/* A struct sf_bpf_stack follows with waker stacks, and then any struct sf_stack_copy. */
struct sf_wait_event {
	__u32 tag;
	__u8 state;
	__u8 cut_start;
	__u8 cut_end;
	__u8 woken_by; /* enum sf_waker */
	__u64 duration;
	__u64 runnable;
	__u64 cgroup;
	__u32 uid;
	__u32 gid;
	struct sf_bpf_task task;
	struct sf_bpf_task waker;
};

struct sf_thread_event {
	__u32 tag;
	__u32 pad;
	struct sf_bpf_task task;
	__u64 running;
	__u64 runnable;
	__u64 blocked;
	__u64 waits;
};

/* What the task iterator reports of each thread that is alive when the recording ends. */
struct sf_live_thread {
	struct sf_thread_event times;
	struct sf_wait_event wait; /* its state is 0 if the thread is running */
	__u64 time;
	__u64 cpu;
	__u64 ip; /* the user registers; 0 if there are none */
	__u64 sp;
	__u64 fp;
	__u64 lr;
	struct sf_bpf_stack stack; /* the kernel part alone */
};

/* The kernel's own entry for each thread. With waker stacks, a struct sf_bpf_stack follows. */
struct sf_thread_state {
	__u64 since;  /* its last switch, in or out */
	__u64 woken;  /* its last wakeup, or 0 */
	__u64 closed; /* when the end of the recording reached it, or 0 */
	__u64 unborn; /* it has yet to run for the first time */
	struct sf_thread_event times;
	__u64 waiting; /* the state it left the CPU in, or 0 while it runs */
	__u64 from_start;
	/* Where the copy of its waker's stack is. */
	__u64 copy_position;
	__u32 copy_cpu;
	__u32 copy_size; /* 0 for none */
	struct sf_wait_event wait;
};

#endif
