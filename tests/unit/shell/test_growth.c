/*
 * A script ten times as long takes about ten times the work. Work is the number of basic blocks
 * run and of words copied or filled; build.mk says which files are counted.
 */
#include <stdio.h>
#include <stdlib.h>
#include "session.h"

#define FACTOR 10
#define MOST_GROWTH 12.5 /* longer names and numbers cost a little more each */

static uint64_t work;

void __sanitizer_cov_trace_pc(void)
{
	work++;
}

void *__wrap_counted_memcpy(void *to, const void *from, size_t len)
{
	work += len / sizeof(uint64_t);
	return memcpy(to, from, len);
}

void *__wrap_counted_memmove(void *to, const void *from, size_t len)
{
	work += len / sizeof(uint64_t);
	return memmove(to, from, len);
}

void *__wrap_counted_memset(void *to, int byte, size_t len)
{
	work += len / sizeof(uint64_t);
	return memset(to, byte, len);
}

/* Each part is written for every number up to the count: @ stands for that, and + for the next. */
struct shape {
	const char *name, *head, *parts[2], *tail;
	unsigned int count; /* of the long script: as near to a limit as the shape gets */
};

static const struct shape shapes[] = {
	{ "comments", "", { "# a comment, number @\n\n" }, "", 30000 },
	{ "settings", "", { "set v@ @\n", "iseq ${v@} @\n" }, "", 16380 },
	{ "one setting", "", { "set v @\nclear v\ninc n\n" }, "", 5000 },
	{ "labels", "", { "goto l+\nbad\n:l+\n" }, "", 20000 },
	{ "equal labels", "goto end\n", { ":same\n" }, ":end", 20000 },
	{ "missing labels", "", { ":l@ goto m@ ||\n" }, "", 5000 },
	{ "scopes", "", { "set s@/v@ x\n", "isset ${v@}${unset}${s@/v@}\n" }, "", 60 },
	{ "menus", "", { "menu -n m@\n", "item -m m@ a\n" }, "", 60 },
	{ "items", "menu\n", { "item l@ text\n" }, "choose -t 1 -d l1 v", 1020 },
	{ "words", "set v", { " w@" }, "", 9000 },
	{ "commands on a line", "", { "inc n && " }, "", 7000 },
	{ "continued lines", "set v", { " \\\n@" }, "", 9000 },
	{ "references in a word", "set a b\nisset ", { "${a}" }, "", 16000 },
	{ "references in a line", "set a b\nset v", { " ${a}" }, "", 13000 },
	{ "nested references", "isset x", { "${", "a}" }, "", 16000 },
	{ "open references", "isset ", { "${" }, "", 30000 },
	{ "bytes of a value", "set v:hexraw ", { "ab" }, "\nisset ${v:hex}${v:base64}", 30000 },
	{ "output", "", { "echo line @\n" }, "", 20000 },
	{ "chains", "", { "chain child\n" }, "", 5000 },
};

static void write_part(FILE *script, const char *part, unsigned int number)
{
	for (; *part; part++) {
		if (*part == '@' || *part == '+')
			fprintf(script, "%u", number + (*part == '+'));
		else
			fputc(*part, script);
	}
}

static uint64_t work_for(const struct shape *shape, unsigned int count)
{
	char *lines;
	size_t len;
	FILE *script = open_memstream(&lines, &len);
	uint64_t done;

	fputs(shape->head, script);
	for (size_t i = 0; i < ARRAY_SIZE(shape->parts) && shape->parts[i]; i++)
		for (unsigned int number = 0; number < count; number++)
			write_part(script, shape->parts[i], number);
	fputs(shape->tail, script);
	fclose(script);
	session_add_image("child", "#!ipxe\ngoto end\n:end");
	work = 0;
	if (session_run(lines))
		fail_msg("%s: %s", shape->name, host_console_text());
	done = work;
	free(lines);
	session_end(NULL);
	return done;
}

static void work_grows_in_step_with_the_script(void **state)
{
	const struct shape *shape = *state;
	/* The syslog backlog costs more once it is full, so it is filled first. */
	const struct shape filler = { "filler", "", { "echo line @\n" }, "", 0 };
	uint64_t small, large;

	session_begin(NULL);
	work_for(&filler, 2000);
	small = work_for(shape, shape->count / FACTOR);
	large = work_for(shape, shape->count);
	print_message("%lu, then %lu: %.1f times\n", small, large, (double)large / small);
	assert_true(large < MOST_GROWTH * small);
	assert_true(large > 2 * small); /* or the count misses what the shape is about */
}

int main(void)
{
	struct CMUnitTest tests[ARRAY_SIZE(shapes)];

	for (size_t i = 0; i < ARRAY_SIZE(shapes); i++)
		tests[i] = (struct CMUnitTest){ .name = shapes[i].name,
						.test_func = work_grows_in_step_with_the_script,
						.initial_state = (void *)&shapes[i] };
	return cmocka_run_group_tests(tests, NULL, NULL);
}
