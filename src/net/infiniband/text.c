/* Port attributes in words. */
#include <ipxe/endian.h>
#include <ipxe/infiniband.h>

const char *ib_state_name(const struct ib_port_attr *attr)
{
	static const char names[][13] = { "Unknown", "Down", "Initializing", "Armed", "Active" };

	return names[attr->state < ARRAY_SIZE(names) ? attr->state : 0];
}

const char *ib_physical_state_name(const struct ib_port_attr *attr)
{
	static const char names[][9] = { "Unknown",  "Sleep",  "Polling", "Disabled",
					 "Training", "LinkUp", "Recovery" };

	return names[attr->physical_state < ARRAY_SIZE(names) ? attr->physical_state : 0];
}

struct short_text ib_gid_text(const struct ib_gid *gid)
{
	struct short_text gid_text;
	size_t len = 0;

	for (size_t i = 0; i < sizeof(gid->bytes); i += 2)
		len += format(gid_text.text + len, sizeof(gid_text.text) - len, "%s%04x",
			      i ? ":" : "", load_be16(gid->bytes + i));
	return gid_text;
}
