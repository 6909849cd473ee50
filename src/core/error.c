#include <ipxe/console.h>
#include <ipxe/format.h>
#include <ipxe/pci.h>
#include <ipxe/platform.h>
#include "scheduler.h"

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
	const struct error *error = task_error();

	return rc && error->rc == rc ? error->text : general_text(rc);
}

/* Built aside, since the values may point into the stored text. */
static void store(int rc, bool is_prefix, const char *pattern, va_list values)
{
	struct error error = { .rc = rc };
	size_t len = vformat(error.text, sizeof(error.text), pattern, values);

	if (is_prefix) {
		/* A long prefix, such as a URL, must leave room for the cause. */
		size_t most = sizeof(error.text) / 3;
		const char *joint = len > most ? "...: " : ": ";

		len = MIN(len, most);
		format(error.text + len, sizeof(error.text) - len, "%s%s", joint, error_text(rc));
	}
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

void error_clear(void)
{
	task_error()->rc = 0;
}

void error_save(struct error *saved, int rc)
{
	saved->rc = rc;
	format(saved->text, sizeof(saved->text), "%s", rc ? error_text(rc) : "");
}

int error_restore(const struct error *saved)
{
	*task_error() = *saved;
	return saved->rc;
}

void assertion_failed(const char *file, int line)
{
	static bool failing;

	console_printf("\nibboot has hit a fault of its own at %s:%d. Please report it.\n", file,
		       line);
	if (!failing) {
		failing = true;
		pci_halt_all();
	}
	platform_abort();
}
