/* Turns the console's bytes into keys, and watches for Ctrl-B and Ctrl-C. */
#include <ipxe/console.h>
#include <ipxe/platform.h>
#include <ipxe/string.h>
#include <ipxe/task.h>

/* Asking the BIOS for a key is slow, so look seldom unless someone is typing. */
#define WATCH_INTERVAL_US 20000
#define TYPING_INTERVAL_US 1000
#define ESCAPE_ALONE_US 100000
#define QUEUE_KEYS 1024

static struct {
	struct poller poller;
	deadline_t next_look;
	struct event key_ready;
	uint16_t queue[QUEUE_KEYS];
	unsigned int added, taken;
	unsigned int readers;
	bool shell_requested;

	enum {
		PLAIN,
		AFTER_ESCAPE,
		IN_SEQUENCE,
		IN_MODIFIERS
	} state;
	unsigned int number;
	deadline_t sequence_deadline;
	int previous_byte;
} keyboard;

static void add_key(int key)
{
	if (key == KEY_CTRL('c') || (key == KEY_CTRL('b') && !keyboard.readers)) {
		keyboard.shell_requested |= key == KEY_CTRL('b');
		keyboard.taken = keyboard.added;
		task_cancel(NULL);
	} else if (key && keyboard.added - keyboard.taken < QUEUE_KEYS) {
		keyboard.queue[keyboard.added++ % QUEUE_KEYS] = key;
		event_signal(&keyboard.key_ready);
	}
}

/* The VT220 and xterm sequences; 0 for those that we do not know. */
static int sequence_key(int final, unsigned int number)
{
	static const uint16_t by_number[] = {
		[1] = KEY_HOME, KEY_INSERT,	   KEY_DELETE,	       KEY_END,
		KEY_PAGE_UP,	KEY_PAGE_DOWN,	   KEY_HOME,	       KEY_END,
		[11] = KEY_F1,	KEY_F1 + 1,	   KEY_F1 + 2,	       KEY_F1 + 3,
		KEY_F1 + 4,	[17] = KEY_F1 + 5, KEY_F1 + 6,	       KEY_F1 + 7,
		KEY_F1 + 8,	KEY_F1 + 9,	   [23] = KEY_F1 + 10, KEY_F1 + 11,
	};

	if (final == '~')
		return number < ARRAY_SIZE(by_number) ? by_number[number] : 0;
	if (final >= 'A' && final <= 'D')
		return KEY_UP + final - 'A';
	if (final >= 'P' && final <= 'S')
		return KEY_F1 + final - 'P';
	return final == 'H' ? KEY_HOME : final == 'F' ? KEY_END : 0;
}

static void end_sequence(void)
{
	if (keyboard.state == AFTER_ESCAPE)
		add_key(KEY_ESCAPE);
	keyboard.state = PLAIN;
}

static void take_plain_byte(int byte)
{
	end_sequence();
	if (byte == KEY_ESCAPE) {
		keyboard.state = AFTER_ESCAPE;
		keyboard.number = 0;
		keyboard.sequence_deadline = time_now_us() + ESCAPE_ALONE_US;
	} else if (byte == '\n') {
		if (keyboard.previous_byte != '\r')
			add_key('\r');
	} else {
		add_key(byte == 0x7f ? '\b' : byte);
	}
}

static void take_byte(int byte)
{
	if (keyboard.state == AFTER_ESCAPE && (byte == '[' || byte == 'O')) {
		keyboard.state = IN_SEQUENCE;
	} else if (keyboard.state < IN_SEQUENCE || byte < ' ') {
		take_plain_byte(byte);
	} else if (byte >= '@') {
		add_key(sequence_key(byte, keyboard.number));
		keyboard.state = PLAIN;
	} else if (keyboard.state == IN_SEQUENCE && is_digit(byte)) {
		keyboard.number = keyboard.number * 10 + byte - '0';
	} else {
		keyboard.state = IN_MODIFIERS;
	}
	keyboard.previous_byte = byte;
}

static bool poll_keyboard(struct poller *poller)
{
	unsigned int count = 0;

	(void)poller;
	if (!deadline_passed(keyboard.next_look))
		return false;
	/* A reader gets a full queue emptied first, so a long paste loses nothing. */
	while (count < QUEUE_KEYS &&
	       !(keyboard.readers && keyboard.added - keyboard.taken >= QUEUE_KEYS - 1)) {
		int byte = platform_console_read();

		if (byte < 0)
			break;
		take_byte(byte);
		count++;
	}
	if (!count && deadline_passed(keyboard.sequence_deadline))
		end_sequence();
	keyboard.next_look = time_now_us() +
			     (count || keyboard.readers ? TYPING_INTERVAL_US : WATCH_INTERVAL_US);
	return count;
}

void console_own_keyboard(bool own)
{
	keyboard.poller.poll = poll_keyboard;
	keyboard.next_look = 0;
	if (own)
		poller_add(&keyboard.poller);
	else
		poller_remove(&keyboard.poller);
}

int console_read_key(deadline_t deadline)
{
	int rc = task_is_cancelled() ? -ECANCELED : 0;

	keyboard.readers++;
	while (!rc && keyboard.added == keyboard.taken)
		rc = task_wait(&keyboard.key_ready, deadline);
	keyboard.readers--;
	return rc ? rc : keyboard.queue[keyboard.taken++ % QUEUE_KEYS];
}

bool console_shell_requested(void)
{
	return keyboard.shell_requested;
}

void console_clear_shell_request(void)
{
	keyboard.shell_requested = false;
}
