#include <ipxe/format.h>
#include <ipxe/string.h>
#include "scheduler.h"

static struct error root_error;
static struct error *stored = &root_error;

struct error *error_switch(struct error *to)
{
	struct error *before = stored;

	stored = to ?: &root_error;
	return before;
}

static const char *general_text(int rc)
{
	switch (-rc) {
	case ECANCELED:
		return "Cancelled.";
	case ETIMEDOUT:
		return "No answer in time.";
	case ENOMEM:
		return "Out of memory.";
	case ENOENT:
		return "Not found.";
	case EINVAL:
		return "Invalid value.";
	case EIO:
		return "The device reported an error.";
	case ENETDOWN:
	case ENOLINK:
		return "The link is down.";
	case EBADMSG:
	case EPROTO:
		return "The answer is malformed.";
	case EOPNOTSUPP:
		return "Not supported.";
	default:
		return "The operation failed.";
	}
}

const char *error_text(int rc)
{
	return rc && stored->rc == rc ? stored->text : general_text(rc);
}

/* Sentences quote servers, whose C0 and (in UTF-8) C1 codes must not steer the terminal. */
static void mask_controls(uint8_t *text)
{
	for (; *text; text++) {
		if (text[0] == 0xc2 && (text[1] & 0xe0) == 0x80)
			text[0] = text[1] = '?';
		else if (*text < ' ' || *text == 0x7f)
			*text = '?';
	}
}

/* Built aside, since the values may point into the stored text. */
static void store(int rc, bool is_prefix, const char *pattern, va_list values)
{
	struct error error = { .rc = rc };
	size_t len = vformat(error.text, sizeof(error.text), pattern, values);

	if (is_prefix) {
		/* Neither a long prefix nor many of them may push out the cause, which is last. */
		size_t kept = MIN(len, sizeof(error.text) / 3), room = sizeof(error.text) - kept;
		const char *rest = error_text(rc);
		size_t needed = strlen(rest) + sizeof("...: ..."), cut = needed - MIN(needed, room);

		format(error.text + kept, room, "%s: %s%s", kept < len ? "..." : "",
		       cut ? "..." : "", rest + cut);
	} else if (len >= sizeof(error.text)) {
		memcpy(error.text + sizeof(error.text) - sizeof("..."), "...", sizeof("..."));
	}
	mask_controls((uint8_t *)error.text);
	error_restore(&error);
}

void error_store(int rc, const char *pattern, ...)
{
	va_list values;

	va_start(values, pattern);
	store(rc, false, pattern, values);
	va_end(values);
}

void error_store_prefix(int rc, const char *pattern, ...)
{
	va_list values;

	va_start(values, pattern);
	store(rc, true, pattern, values);
	va_end(values);
}

void error_forget(int rc)
{
	if (stored->rc == rc)
		error_clear();
}

void error_clear(void)
{
	stored->rc = 0;
}

void error_save(struct error *saved, int rc)
{
	saved->rc = rc;
	format(saved->text, sizeof(saved->text), "%s", rc ? error_text(rc) : "");
}

int error_restore(const struct error *saved)
{
	*stored = *saved;
	return saved->rc;
}
