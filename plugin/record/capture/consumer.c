// SPDX-License-Identifier: LGPL-2.1
#include "record/capture/consumer.h"

#include <sys/eventfd.h>
#include <sys/resource.h>

static void *run(void *context)
{
	struct sf_consumer *consumer = context;

	setpriority(PRIO_PROCESS, 0, consumer->nice);
	consumer->result = consumer->run(consumer, consumer->late, &consumer->err);
	sf_write_once(consumer->done, true);
	eventfd_write(consumer->wake, 1);
	return NULL;
}

int sf_consumer_start(struct sf_consumer *consumer, bool late, int nice, struct sf_error *err)
{
	int ret;

	consumer->late = late;
	consumer->nice = nice;
	ret = sf_thread_start(&consumer->thread, run, consumer);
	consumer->started = !ret;
	return ret ? sf_fail(err, ret, "cannot start a thread: %s; raise ulimit -u",
			     strerror(-ret)) :
		     0;
}

int sf_consumer_join(struct sf_consumer *consumer, struct sf_error *err)
{
	pthread_join(consumer->thread, NULL);
	if (consumer->result)
		*err = consumer->err;
	return consumer->result;
}

char *sf_status_text(const struct sf_status *status, u64 elapsed)
{
	u64 seconds = elapsed / NSEC_PER_SEC, bytes = sf_read_once(status->bytes);
	sf_cleanup(free) char *size = bytes ? sf_format(", %.1f MB", (double)bytes / 1e6) : NULL;

	return sf_format("%llu:%02llu:%02llu  %llu kept, %llu filtered, %llu lost%s",
			 seconds / 3600, seconds / 60 % 60, seconds % 60,
			 sf_read_once(status->kept), sf_read_once(status->filtered),
			 sf_read_once(status->lost), size ?: "");
}
