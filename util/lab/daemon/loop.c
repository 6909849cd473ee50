#include "daemon/loop.h"

#include <errno.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/epoll.h>

#define NS_PER_S 1000000000ull
#define LONGEST_SLEEP_NS (60 * NS_PER_S)

enum {
	EVENTS_PER_TURN = 64
};

uint64_t lab_clock_ns(clockid_t clock)
{
	struct timespec now;

	clock_gettime(clock, &now);
	return now.tv_sec * NS_PER_S + now.tv_nsec;
}

static void say(const char *format, va_list arguments)
{
	char text[1024];

	vsnprintf(text, sizeof(text), format, arguments);
	fprintf(stderr, "iblab: %s\n", text);
}

void lab_say(const char *format, ...)
{
	va_list arguments;

	va_start(arguments, format);
	say(format, arguments);
	va_end(arguments);
}

void lab_die(const char *format, ...)
{
	va_list arguments;

	va_start(arguments, format);
	say(format, arguments);
	va_end(arguments);
	exit(LAB_EXIT_FAILED);
}

void *lab_allocate(size_t count, size_t size)
{
	void *memory = calloc(count, size);

	if (!memory)
		lab_die("out of memory");
	return memory;
}

int lab_loop_create(void)
{
	int loop = epoll_create1(EPOLL_CLOEXEC);

	if (loop < 0)
		lab_die("epoll_create1: %s", strerror(errno));
	return loop;
}

void lab_loop_watch(int loop, struct lab_watch *watch)
{
	struct epoll_event event = { .events = EPOLLIN, .data.ptr = watch };

	if (epoll_ctl(loop, EPOLL_CTL_ADD, watch->fd, &event))
		lab_die("cannot watch descriptor %d: %s", watch->fd, strerror(errno));
}

void lab_loop_turn(int loop, uint64_t until_ns)
{
	uint64_t now_ns = lab_clock_ns(CLOCK_MONOTONIC);
	uint64_t sleep_ns = until_ns > now_ns ? until_ns - now_ns : 0;
	struct epoll_event events[EVENTS_PER_TURN];
	struct timespec sleep;
	int count;

	if (sleep_ns > LONGEST_SLEEP_NS)
		sleep_ns = LONGEST_SLEEP_NS;
	sleep = (struct timespec){ (time_t)(sleep_ns / NS_PER_S), (long)(sleep_ns % NS_PER_S) };
	count = epoll_pwait2(loop, events, EVENTS_PER_TURN, &sleep, NULL);
	/* Linux before 5.11, and some containers, offer only whole milliseconds. */
	if (count < 0 && (errno == ENOSYS || errno == EPERM))
		count = epoll_wait(loop, events, EVENTS_PER_TURN,
				   (int)((sleep_ns + 999999) / 1000000));
	if (count < 0 && errno != EINTR)
		lab_die("epoll_wait: %s", strerror(errno));
	for (int i = 0; i < count; i++) {
		const struct lab_watch *watch = events[i].data.ptr;

		watch->readable(watch->context);
	}
}
