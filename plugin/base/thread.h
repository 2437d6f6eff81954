/* SPDX-License-Identifier: LGPL-2.1 */
/* Threads that leave signals to the main one. */
#ifndef SF_BASE_THREAD_H
#define SF_BASE_THREAD_H

#include <pthread.h>

#include "base/util.h"

/* Returns 0 or a negative errno. */
int sf_thread_start(pthread_t *thread, void *(*run)(void *), void *context);

/* How many more threads may run beside the caller's to share its work. */
unsigned int sf_spare_cpus(void);

static inline void sf_unlock_on_exit(pthread_mutex_t **lock)
{
	pthread_mutex_unlock(*lock);
}

/* Holds @lock to the end of the scope. */
#define sf_guard(lock)                                                          \
	sf_cleanup(sf_unlock) __attribute__((unused)) pthread_mutex_t *guard_ = \
		(pthread_mutex_lock(lock), (lock))

/* For a value that one thread writes and others read without a lock. */
#define sf_read_once(value)	 __atomic_load_n(&(value), __ATOMIC_ACQUIRE)
#define sf_write_once(value, to) __atomic_store_n(&(value), to, __ATOMIC_RELEASE)

#endif
