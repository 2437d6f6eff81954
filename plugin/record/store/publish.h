/* SPDX-License-Identifier: LGPL-2.1 */
/* Turns segments into files, on a thread of its own while the recording goes on. */
#ifndef SF_RECORD_STORE_PUBLISH_H
#define SF_RECORD_STORE_PUBLISH_H

#include "base/thread.h"
#include "files/spool/spool.h"
#include "files/tracedat/encode.h"

enum sf_occasion {
	SF_AT_END,
	SF_AT_SNAPSHOT,
	SF_AT_SWITCH, /* and at the end of a recording that switches */
};

/* One file to be written. It owns the descriptors. */
struct sf_publication {
	enum sf_occasion occasion;
	/* A copy of the worker's, with the file's own origin and copies of the events. */
	struct sf_session session;
	SF_VEC(struct sf_journal) segments;
	u64 number;    /* of the segment, at a switch */
	u64 wall_time; /* likewise, of its end */
	bool counted;  /* the events' counts are those of the segments */
};

/* Tells the user of a file. */
typedef void sf_wrote_fn(const struct sf_session *session, const char *label);

/* Zero it, set the first five members, and call sf_publisher_init(). It must not move. */
struct sf_publisher {
	const struct sf_spool *spool;
	const struct sf_dat_encoder *encoder;
	struct sf_outfile *output;
	u64 max_files;	    /* 0 for any number */
	sf_wrote_fn *wrote; /* or NULL */

	/* Only the thread that is writing a file uses these. */
	bool has_snapshot;   /* the output is one now */
	unsigned int number; /* that the latest earlier snapshot got */
	char suffix[16];
	u64 last_stamp;
	SF_VEC(char *) switched; /* the names of the files, with max_files */

	pthread_t thread;
	bool has_thread;
	pthread_mutex_t lock;
	pthread_cond_t changed;
	SF_VEC(struct sf_publication *) queue;
	bool closing;
	u64 published; /* the segments before this number are in files of their own */
	int error;
	struct sf_error err;
};

/* One with the origin and the events of @session, and no counts. */
struct sf_publication *sf_publication_new(const struct sf_session *session,
					  enum sf_occasion occasion);
void sf_publication_free(struct sf_publication *publication);

void sf_publisher_init(struct sf_publisher *publisher);
/* Waits for the files that are under way. */
void sf_publisher_release(struct sf_publisher *publisher);

/*
 * Takes @publication. Waits only if many are ahead of it. A snapshot that fails is just reported.
 */
void sf_publisher_add(struct sf_publisher *publisher, struct sf_publication *publication);
/* Takes the last one, and writes it after all others. */
int sf_publisher_finish(struct sf_publisher *publisher, struct sf_publication *publication,
			struct sf_error *err);
/* Fails if a switch has. No later file is written then. */
int sf_publisher_check(struct sf_publisher *publisher, struct sf_error *err);

#endif
