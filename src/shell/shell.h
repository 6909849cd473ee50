/* What the files of src/shell share. */
#pragma once

#include <ipxe/autoboot.h>
#include <ipxe/console.h>
#include <ipxe/format.h>
#include <ipxe/image.h>
#include <ipxe/memory.h>
#include <ipxe/settings.h>
#include <ipxe/shutdown.h>
#include <ipxe/string.h>
#include <ipxe/task.h>

#define SCRIPT_MAX_BYTES (4 * MIB) /* netboot.xyz has a script of 1.4 MB, with PCI names */
#define SCRIPT_MAX_LINE_BYTES (64 * KIB)
#define SHELL_MAX_NESTING 32
#define SCREEN_COLUMNS 79 /* writing to the 80th would wrap on some terminals */
#define BYTE_ORDER_MARK "\xef\xbb\xbf"
#define ERASE_TO_END "\033[K"

/* command.c */

/* A command's words, after expansion. Options are known by their short letter. */
struct call {
	char **operands; /* ends with NULL */
	unsigned int count;
	const char *options['z' - 'a' + 1];
};

#define ANY_NUMBER UINT8_MAX

struct command {
	const char *names; /* with spaces between synonyms */
	/*
	 * "quiet name=NAME c/ecx". The short form is the first letter, or the one before a slash. A
	 * value called N or MS must be a number.
	 */
	const char *options;
	/* For `help`. If the first operand is called SETTING, its port is started if need be. */
	const char *operands, *summary;
	int (*run)(const struct call *call);
	uint8_t min_operands, max_operands;
	bool is_test; /* failure is an answer: it is printed only if nothing catches it */
};
TABLE_DECLARE(commands, const struct command);

#define COMMAND(run_, names_, options_, operands_, min, max, summary_, ...)     \
	static const struct command run_##_command = { .names = (names_),       \
						       .options = (options_),   \
						       .operands = (operands_), \
						       .summary = (summary_),   \
						       .run = (run_),           \
						       .min_operands = (min),   \
						       .max_operands = (max),   \
						       __VA_ARGS__ };           \
	TABLE_ENTRY(commands, run_##_command)

/* `words` is not empty, and ends with NULL. */
int command_run(char **words, bool *is_answer);
/* The value, "" for a flag, or NULL if it was not given. */
const char *call_option(const struct call *call, char letter);
uint32_t call_number(const struct call *call, char letter, uint32_t fallback);
deadline_t call_deadline(const struct call *call, deadline_t fallback); /* --timeout, unless 0 */
/* The operands from `first` on, with a space between them. The caller frees it. */
char *call_join(const struct call *call, unsigned int first);
int operand_number(const char *text, uint32_t *number);

/* What a part of the shell adds to the `report` command. It must print no secret. */
struct report_section {
	void (*print)(void);
};
TABLE_DECLARE(report_sections, const struct report_section);

/* line.c */

/* A script or a prompt, while it runs. */
struct level {
	struct level *outer;
	struct script *script; /* NULL at a prompt */
	const char *file;
	unsigned int line, depth;
	bool skip_rest_of_line, leaving;
};
extern struct level *current_level;

int level_enter(struct level *level);
void level_leave(void);
/* Prints the sentence for `rc`, after the file and line if a script is running. */
void level_report(int rc);
/* Runs a line of the current level, cutting it into words in place. Reports failures. */
int line_run(char *line);

/* script.c */

/* Ends the running script, and then runs `image` in its place. */
void script_replace(struct image *image, bool remove);

/* commands/exit.c */

void errno_record(int rc); /* of a command that failed */

/* commands/image.c */

/* Like image_run, with what the settings add to the hand-over. */
int shell_run_image(struct image *image, bool remove);

/* Takes the place of image_run for a Linux kernel, and calls it in the end. */
struct image_launcher {
	int (*run)(struct image *image, bool remove);
};
TABLE_DECLARE(image_launchers, const struct image_launcher);

/* commands/machine.c */

int shell_boot_local_disk(unsigned int drive, const char *loader);

/* Takes the place of sanboot in an image that has remote disks. */
struct disk_booter {
	int (*run)(const struct call *call);
};
TABLE_DECLARE(disk_booters, const struct disk_booter);

/* commands/network.c */

struct devices {
	struct netdev *at[32];
	size_t count;
};

/* The ports that the operands name, or all. Fails if there is none. */
int call_devices(const struct call *call, struct devices *devices);
int shell_autoboot(void); /* on the ports that the settings allow; reports a failure */

/* input.c */

#define EDITOR_MAX_BYTES 2048

/*
 * Lets the user edit `text`, which has room for EDITOR_MAX_BYTES. With a `prompt` this is the
 * shell's command line. Waits.
 */
int input_read_line(const char *prompt, char *text, deadline_t deadline);
int input_read_secret(char *text); /* shows a star for each character */
/* How many bytes of UTF-8 `text` make up its first `columns` characters. */
size_t text_bytes_within(const char *text, size_t columns);

static inline bool continues_character(char byte)
{
	return (byte & 0xc0) == 0x80;
}

/* Does the work of input_read_line, which alone only deletes. -E2BIG if keys were lost. */
struct line_editor {
	int (*run)(const char *prompt, char *text, deadline_t deadline);
};
TABLE_DECLARE(line_editors, const struct line_editor);

/* names.c */

/* The names that start with `prefix`, of the kinds that are asked for. The rest starts as zero. */
struct name_search {
	struct span prefix;
	bool commands, settings, objects;
	struct short_text last, next; /* `next` is the first name in order after `last` */
};

/* Steps through them in alphabetical order, which needs no list of them. */
bool names_find_next(struct name_search *search);
void names_print(struct name_search *search);

/* prompt.c */

int shell_prompt(void);
bool shell_is_requested(void);
/* For a Ctrl-B that arrived as a key and has no other meaning. Gives -ECANCELED. */
int shell_request(void);
/* Before a script's question that has a --timeout. Fails if Ctrl-B or Ctrl-C comes meanwhile. */
int drop_stale_keys(const struct call *call);
/*
 * Puts a setting's value, if it has one, into `line`, which has room for EDITOR_MAX_BYTES.
 * *reference is `name` with the value's type, so that it keeps that. The caller frees it.
 */
int setting_load_for_editing(const char *name, char *line, char **reference);
int key_parse(const char *text, int *key); /* the value of --key; NULL gives 0 */
