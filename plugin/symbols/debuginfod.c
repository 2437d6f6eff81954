// SPDX-License-Identifier: LGPL-2.1
#include "symbols/debuginfod.h"

#include <dlfcn.h>
#include <elfutils/debuginfod.h>
#include <time.h>

#include "base/error.h"
#include "base/thread.h"
#include "symbols/debug-file.h"

#define POLL_INTERVAL  (10 * NSEC_PER_MSEC)
#define FIRST_NOTE     (500 * NSEC_PER_MSEC)
#define NOTE_INTERVAL  (3 * NSEC_PER_SEC)
#define LEAST_PROGRESS 1024
#define MEBIBYTE       (1024.0 * 1024.0)

struct request {
	struct sf_debuginfod *client;
	struct sf_build_id id;
	enum sf_debuginfod_file file;
	struct request *next;
	long received; /* bytes */
	long size;     /* 0 if unknown */
	/* The thread sets these last. */
	char *path;
	int result; /* a negative errno, or not */
	bool done;
};

/* The library brings libcurl and TLS with it, which take longer to load than a short recording. */
struct library {
	__typeof__(&debuginfod_begin) begin;
	__typeof__(&debuginfod_end) end;
	__typeof__(&debuginfod_find_debuginfo) find[2]; /* by enum sf_debuginfod_file */
	__typeof__(&debuginfod_set_progressfn) set_progressfn;
};

struct sf_debuginfod {
	const struct sf_machine_options *options;
	struct library library;
	bool tried;
	bool running;
	bool warned;
	u64 last_sign; /* when a request last began, went on or ended */
	pthread_t thread;
	pthread_mutex_t lock;
	pthread_cond_t changed;
	struct request *first; /* all of them, in order */
	struct request **end;
	bool closing;
};

static __thread struct request *current;

/* Until a server answers, @received counts the library's rounds of waiting, one to a second. */
static int note_progress(debuginfod_client *session, long received, long size)
{
	received -= received % LEAST_PROGRESS;
	if (received > current->received)
		sf_write_once(current->client->last_sign, sf_now());
	sf_write_once(current->received, received);
	sf_write_once(current->size, size);
	return sf_read_once(current->client->closing);
}

static struct request *await_request(struct sf_debuginfod *client, struct request *const *next)
{
	sf_guard(&client->lock);

	while (!*next && !client->closing)
		pthread_cond_wait(&client->changed, &client->lock);
	return client->closing ? NULL : *next;
}

static void *serve(void *context)
{
	struct sf_debuginfod *client = context;
	const struct library *library = &client->library;
	debuginfod_client *session = library->begin();

	if (session)
		library->set_progressfn(session, note_progress);
	for (struct request **next = &client->first; (current = await_request(client, next));
	     next = &current->next) {
		int fd = session ? library->find[current->file](session, current->id.bytes,
								current->id.size, &current->path) :
				   -ENOMEM;

		close_on_exit(&fd);
		current->result = fd;
		sf_write_once(client->last_sign, sf_now());
		pthread_mutex_lock(&client->lock);
		current->done = true;
		pthread_cond_broadcast(&client->changed);
		pthread_mutex_unlock(&client->lock);
	}
	if (session)
		library->end(session);
	return NULL;
}

static void start(struct sf_debuginfod *client)
{
	void *object = dlopen(DEBUGINFOD_SONAME, RTLD_LAZY);

	client->tried = true;
	if (!object) {
		sf_warn("DEBUGINFOD_URLS is set, but %s; install libdebuginfod1", dlerror());
		return;
	}
	client->library = (struct library){
		dlsym(object, "debuginfod_begin"),
		dlsym(object, "debuginfod_end"),
		{ dlsym(object, "debuginfod_find_debuginfo"),
		  dlsym(object, "debuginfod_find_executable") },
		dlsym(object, "debuginfod_set_progressfn"),
	};
	client->running = !sf_thread_start(&client->thread, serve, client);
}

struct sf_debuginfod *sf_debuginfod_new(const struct sf_machine_options *options)
{
	const char *urls = getenv(DEBUGINFOD_URLS_ENV_VAR) ?: "";
	struct sf_debuginfod *client;

	if (!urls[strspn(urls, " ")])
		return NULL;
	client = sf_new(struct sf_debuginfod);
	client->options = options;
	client->end = &client->first;
	pthread_mutex_init(&client->lock, NULL);
	pthread_cond_init(&client->changed, NULL);
	return client;
}

static bool is_idle(const struct sf_debuginfod *client)
{
	for (const struct request *request = client->first; request; request = request->next)
		if (!request->done)
			return false;
	return true;
}

void sf_debuginfod_free(struct sf_debuginfod *client)
{
	if (!client)
		return;
	pthread_mutex_lock(&client->lock);
	sf_write_once(client->closing, true);
	pthread_cond_broadcast(&client->changed);
	pthread_mutex_unlock(&client->lock);
	if (client->running)
		pthread_join(client->thread, NULL);
	while (client->first) {
		struct request *request = client->first;

		client->first = request->next;
		free(request->path);
		free(request);
	}
	pthread_cond_destroy(&client->changed);
	pthread_mutex_destroy(&client->lock);
	free(client);
}

/* A file that is mapped again long after its last use is asked for again. */
static struct request *ask(struct sf_debuginfod *client, enum sf_debuginfod_file file,
			   const struct sf_build_id *id)
{
	sf_guard(&client->lock);
	struct request *request;

	for (request = client->first; request; request = request->next)
		if (request->file == file && sf_build_id_equal(&request->id, id))
			return request;
	if (is_idle(client))
		sf_write_once(client->last_sign, sf_now());
	request = *client->end = sf_new(struct request);
	*request = (struct request){ client, *id, file };
	client->end = &request->next;
	pthread_cond_broadcast(&client->changed);
	return request;
}

static bool comes_soon(struct sf_debuginfod *client, const struct request *request)
{
	sf_guard(&client->lock);
	u64 end = sf_now() + POLL_INTERVAL;
	struct timespec limit = { (time_t)(end / NSEC_PER_SEC), (long)(end % NSEC_PER_SEC) };

	if (!request->done)
		pthread_cond_clockwait(&client->changed, &client->lock, CLOCK_MONOTONIC, &limit);
	return request->done;
}

static void tell_progress(const struct request *request, const char *name)
{
	double received = (double)sf_read_once(request->received) / MEBIBYTE;
	double size = (double)sf_read_once(request->size) / MEBIBYTE;

	if (size > 0)
		sf_note("debuginfod: fetching for %s: %.1f of %.1f MiB", name, received, size);
	else
		sf_note("debuginfod: fetching for %s: %.1f MiB so far", name, received);
}

static bool await_file(struct sf_debuginfod *client, const struct request *request,
		       const char *name)
{
	const struct sf_machine_options *options = client->options;
	u64 began = sf_now(), next_note = began + FIRST_NOTE;

	while (!comes_soon(client, request)) {
		u64 sign = sf_read_once(client->last_sign), now = sf_now();

		if (options->may_wait &&
		    !options->may_wait(options->context, now - began, now - sign)) {
			sf_warn("debuginfod is too slow for the recording to wait for, so %s has only the names that this machine has; fetch its file first with debuginfod-find debuginfo %s",
				name, sf_build_id_text(&request->id).hex);
			return false;
		}
		if (now >= next_note) {
			tell_progress(request, name);
			next_note = now + NOTE_INTERVAL;
		}
	}
	return true;
}

struct sf_binary *sf_debuginfod_fetch(struct sf_debuginfod *client, enum sf_debuginfod_file file,
				      const struct sf_build_id *id, const char *name)
{
	const struct request *request;

	if (client && id->size && !client->tried)
		start(client);
	if (!client || !id->size || !client->running)
		return NULL;
	request = ask(client, file, id);
	if (!await_file(client, request, name))
		return NULL;
	if (request->result >= 0) {
		if (request->received)
			sf_note("debuginfod: fetched for %s", name);
		return sf_binary_with_id(sf_binary_open("%s", request->path), id);
	}
	if (request->result != -ENOENT && !client->warned)
		sf_warn("debuginfod failed for %s: %s; check DEBUGINFOD_URLS, or set DEBUGINFOD_VERBOSE=1",
			name, strerror(-request->result));
	client->warned |= request->result != -ENOENT;
	return NULL;
}
