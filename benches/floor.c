// The system calls that no check can do without, on all cores and with nothing else.
//
//     floor stat|read NAMES WORKTREE...
//
// NAMES is the output of `git ls-files -z`. `stat` looks at each file from its open folder, as a
// remembered board must. `read` reads each file, as a full check must, and hashes nothing.

#define _GNU_SOURCE
#include <err.h>
#include <fcntl.h>
#include <pthread.h>
#include <sched.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

enum { SHARE = 512, BUFFER = 32 * 1024 };

static char **paths, **worktrees;
static size_t path_count, worktree_count;
static int reads;
static atomic_size_t next_share;

static void visit(int folder, const char *name) {
	struct stat status;
	if (!reads) {
		if (fstatat(folder, name, &status, AT_SYMLINK_NOFOLLOW)) err(1, "%s", name);
		return;
	}
	char buffer[BUFFER];
	int file = openat(folder, name, O_RDONLY | O_NOFOLLOW);
	if (file < 0) return; // A symlink.
	if (fstat(file, &status)) err(1, "%s", name);
	while (read(file, buffer, BUFFER) == BUFFER) {}
	close(file);
}

static void visit_share(const char *worktree, size_t first) {
	int top = open(worktree, O_PATH), folder = -1;
	char *open_path = NULL;
	for (size_t at = first; at < first + SHARE && at < path_count; at++) {
		char *path = paths[at], *slash = strrchr(path, '/');
		size_t length = slash ? slash + 1 - path : 0;
		if (!open_path || strlen(open_path) != length || memcmp(open_path, path, length)) {
			free(open_path);
			close(folder);
			open_path = strndup(path, length);
			folder = openat(top, length ? open_path : ".", O_PATH);
			if (folder < 0) err(1, "%s/%s", worktree, open_path);
		}
		visit(folder, path + length);
	}
	free(open_path);
	close(folder);
	close(top);
}

static void *work(void *nothing) {
	size_t shares = path_count / SHARE + 1, share;
	while ((share = next_share++) < shares * worktree_count)
		visit_share(worktrees[share / shares], share % shares * SHARE);
	return nothing;
}

int main(int count, char **arguments) {
	if (count < 4) errx(2, "usage: floor stat|read NAMES WORKTREE...");
	reads = !strcmp(arguments[1], "read");
	worktrees = arguments + 3;
	worktree_count = count - 3;

	struct stat status;
	int list = open(arguments[2], O_RDONLY);
	if (list < 0 || fstat(list, &status)) err(1, "%s", arguments[2]);
	char *names = malloc(status.st_size);
	paths = malloc(status.st_size * sizeof *paths);
	if (read(list, names, status.st_size) != status.st_size) err(1, "%s", arguments[2]);
	for (char *name = names; name < names + status.st_size; name += strlen(name) + 1)
		paths[path_count++] = name;

	cpu_set_t cores;
	sched_getaffinity(0, sizeof cores, &cores);
	pthread_t helpers[CPU_SETSIZE];
	for (int core = 1; core < CPU_COUNT(&cores); core++)
		pthread_create(&helpers[core], NULL, work, NULL);
	work(NULL);
	for (int core = 1; core < CPU_COUNT(&cores); core++) pthread_join(helpers[core], NULL);
}
