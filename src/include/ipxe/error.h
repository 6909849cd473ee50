/*
 * Errors are sentences. The place that knows the cause stores one with the running task and
 * returns a negative code; callers pass the code up, and the shell prints the text once.
 * Text that a poller or timer stores is thrown away.
 */
#pragma once

#include <ipxe/base.h>
#include <ipxe/errno.h>

struct error {
	int rc;
	char text[500];
};

void error_store(int rc, const char *pattern, ...) PRINTF_LIKE(2, 3);
void error_store_prefix(int rc, const char *pattern, ...) PRINTF_LIKE(2, 3);

/* Both give back `rc`, in a way that static analysis can follow. Values may include error_text().
 */
#define ERROR_WITH(store, rc, ...)            \
	({                                    \
		int error_rc = (rc);          \
		store(error_rc, __VA_ARGS__); \
		error_rc;                     \
	})
#define error_set(rc, ...) ERROR_WITH(error_store, rc, __VA_ARGS__)
#define error_prefix(rc, ...) ERROR_WITH(error_store_prefix, rc, __VA_ARGS__) /* "prefix: text" */

/* The stored sentence if it belongs to `rc`, else a general one for the code. */
const char *error_text(int rc);
void error_clear(void);

/*
 * For a code that comes with no sentence. Gives back `rc`, and drops the sentence of an earlier
 * failure with the same code, which error_text would take for this one's. task_wait does this when
 * it times out, so a clean-up that waits must keep the first cause with error_save.
 */
void error_forget(int rc);

static inline int error_plain(int rc)
{
	error_forget(rc);
	return rc;
}

/* To keep the first cause across a clean-up that may fail too. error_restore returns the code. */
void error_save(struct error *saved, int rc);
int error_restore(const struct error *saved);
