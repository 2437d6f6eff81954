// SPDX-License-Identifier: LGPL-2.1
#include "record/capture/instance.h"

#include <fcntl.h>
#include <glob.h>
#include <sys/file.h>

#define PREFIX "sample-filter-"

/*
 * The kernel refuses to remove an instance that has a file open, as each live recorder's has. The
 * lock on the directory above covers the moment between making one and opening that file.
 */
static int lock_instances(const char *tracing, int how)
{
	sf_cleanup(free) char *path = sf_format("%s/instances", tracing);
	int fd = open(path, O_RDONLY | O_DIRECTORY | O_CLOEXEC);

	if (fd >= 0 && flock(fd, how)) {
		close(fd);
		return -1;
	}
	return fd;
}

static void sweep(const char *tracing)
{
	sf_cleanup(free) char *pattern = sf_format("%s/instances/" PREFIX "*", tracing);
	sf_cleanup(close) int lock = -1;
	glob_t found;

	if (glob(pattern, GLOB_NOSORT, NULL, &found))
		return;
	lock = lock_instances(tracing, LOCK_EX);
	/* tracefs_instance_destroy() needs a handle, and getting one may create the instance. */
	for (char **path = found.gl_pathv; lock >= 0 && *path; path++)
		rmdir(*path);
	globfree(&found);
}

void sf_instance_sweep(void)
{
	static const char *tracing; /* libtracefs allocates it, and offers no way to free it */

	if (tracefs_tracing_dir_is_mounted(false, &tracing) > 0)
		sweep(tracing);
}

int sf_instance_write(const struct sf_instance *instance, const char *file, const char *text,
		      struct sf_error *err)
{
	if (tracefs_instance_file_write(instance->handle, file, text) < 0)
		return sf_fail_errno(err, "cannot write '%.100s' to ftrace's %s", text, file);
	return 0;
}

int sf_instance_set_option(const struct sf_instance *instance, enum tracefs_option_id option,
			   bool on, struct sf_error *err)
{
	if ((on ? tracefs_option_enable : tracefs_option_disable)(instance->handle, option))
		return sf_fail_errno(err, "cannot write '%d' to ftrace's options/%s", on,
				     tracefs_option_name(option));
	return 0;
}

int sf_instance_create(struct sf_instance *instance, struct sf_error *err)
{
	sf_cleanup(close) int lock __attribute__((unused)) =
		lock_instances(tracefs_tracing_dir(), LOCK_SH);
	sf_cleanup(free) char *name = NULL;

	/* The time tells apart recorders that have the same pid in different namespaces. */
	name = sf_format(PREFIX "%d-%llx", getpid(), sf_now());
	instance->keeper = -1;
	instance->handle = tracefs_instance_create(name);
	if (!instance->handle)
		return sf_fail(err, -errno,
			       "cannot make a tracefs instance for --trace: %s; use sudo",
			       strerror(errno));
	instance->keeper =
		tracefs_instance_file_open(instance->handle, "free_buffer", O_WRONLY | O_CLOEXEC);
	if (instance->keeper < 0)
		return sf_fail_errno(err, "cannot open ftrace's free_buffer");
	if (tracefs_trace_off(instance->handle))
		return sf_fail_errno(err, "cannot write '0' to ftrace's tracing_on");
	return sf_instance_set_option(instance, TRACEFS_OPTION_DISABLE_ON_FREE, true, err);
}

void sf_instance_release(struct sf_instance *instance)
{
	if (!instance->handle)
		return;
	close_on_exit(&instance->keeper);
	tracefs_instance_destroy(instance->handle);
	tracefs_instance_free(sf_take(instance->handle));
}
