// SPDX-License-Identifier: LGPL-2.1
#include "record/capture/command.h"

#include <signal.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/wait.h>

#include "base/file.h"

static int fail_to_run(const char *name, int code, struct sf_error *err)
{
	if (code == -ENOENT && !strchr(name, '/'))
		return sf_fail(
			err, code,
			"'%s' is no program in PATH; check its name, or see --help for the verbs",
			name);
	return sf_fail(err, code, "cannot run %s: %s; check its path and its mode", name,
		       strerror(-code));
}

static __attribute__((noreturn)) void run_child(int gate, char **argv)
{
	char go;

	if (TEMP_FAILURE_RETRY(read(gate, &go, 1)) == 1) {
		execvp(argv[0], argv);
		send(gate, &errno, sizeof(errno), MSG_NOSIGNAL);
	}
	_exit(127);
}

int sf_command_fork(struct sf_command *command, char **argv, bool to_stderr, struct sf_error *err)
{
	sf_cleanup(free) char *path = NULL;
	int ends[2], ret = sf_find_program(argv[0], &path);
	struct stat st = { 0 };
	pid_t pid;

	if (ret)
		return fail_to_run(argv[0], ret, err);
	stat(path, &st);
	if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends))
		return sf_fail_errno(err, "cannot start %s", argv[0]);
	pid = fork();
	if (!pid) {
		close(ends[0]);
		if (to_stderr)
			dup2(STDERR_FILENO, STDOUT_FILENO);
		run_child(ends[1], argv);
	}
	ret = pid < 0 ? sf_fail_errno(err, "cannot start %s", argv[0]) : 0;
	close(ends[1]);
	if (ret) {
		close(ends[0]);
		return ret;
	}
	/* If SIG_IGN was inherited, the kernel would reap the child and drop its status. */
	signal(SIGCHLD, SIG_DFL);
	*command = (struct sf_command){
		.pid = pid,
		.gate = ends[0],
		.name = argv[0],
		.setuid = ((st.st_mode & S_ISUID) && st.st_uid != getuid()) ||
			  ((st.st_mode & S_ISGID) && st.st_gid != getgid()),
	};
	return 0;
}

int sf_command_exec(struct sf_command *command, struct sf_error *err)
{
	sf_cleanup(close) int gate = command->gate;
	int code = 0;

	command->gate = -1;
	if (send(gate, "", 1, MSG_NOSIGNAL) != 1)
		return sf_fail(err, -ECHILD, "%s was killed before it could start", command->name);
	if (TEMP_FAILURE_RETRY(read(gate, &code, sizeof(code))) > 0)
		return fail_to_run(command->name, -code, err);
	return 0;
}

bool sf_command_reap(struct sf_command *command, bool wait)
{
	int status;

	if (!command->pid)
		return true;
	if (TEMP_FAILURE_RETRY(waitpid(command->pid, &status, wait ? 0 : WNOHANG)) <= 0)
		return false;
	command->pid = 0;
	if (WIFEXITED(status))
		command->status = WEXITSTATUS(status);
	else if (!command->terminated || WTERMSIG(status) != SIGTERM)
		command->status = 128 + WTERMSIG(status);
	return true;
}

void sf_command_terminate(struct sf_command *command)
{
	if (sf_command_reap(command, false))
		return;
	command->terminated = true;
	kill(command->pid, SIGTERM);
	kill(command->pid, SIGCONT);
}

void sf_command_release(struct sf_command *command)
{
	if (!command->pid || command->gate < 0)
		return;
	close(command->gate);
	sf_command_reap(command, true);
}
