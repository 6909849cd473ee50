#include <ipxe/platform.h>
#include <ipxe/settings.h>
#include <ipxe/stamp.h>
#include <ipxe/trust.h>

#define NAME "require-signatures"

static bool required_now, fixed;

/* The record itself is read, because scripts can write to the store of settings. */
bool trust_is_stamped(void)
{
	struct span entries, entry;

	/* Damage elsewhere in the record must not lift the requirement. */
	if (stamp_open(platform.stamp, &entries))
		return span_contains(platform.stamp, NAME "=");
	while (stamp_take(&entries, STAMP_SETTING, &entry))
		if (span_take_prefix(&entry, NAME "=") && !span_equals(entry, "0") &&
		    !span_equals_nocase(entry, "no") && !span_equals_nocase(entry, "off") &&
		    !span_equals_nocase(entry, "false"))
			return true;
	return false;
}

bool trust_is_required(void)
{
	return required_now || trust_is_stamped();
}

int trust_require(bool required, bool permanent)
{
	if (!required && trust_is_stamped())
		return error_set(-EACCES,
				 NAME " is stamped into this image, and cannot be lifted.");
	if (fixed && required != required_now)
		return error_set(-EACCES, "an earlier imgtrust --permanent cannot be undone.");
	required_now = required;
	fixed |= permanent;
	return 0;
}

static int refuse_change(struct setting_scope *scope);
SETTING(require_signatures_setting, NAME, SETTING_BOOLEAN, "run only verified images",
	.changed = refuse_change);

static int refuse_change(struct setting_scope *scope)
{
	if (setting_boolean(scope, &require_signatures_setting, false) == trust_is_stamped())
		return 0;
	return error_set(-EACCES, NAME " can only be stamped. A script has imgtrust.");
}
