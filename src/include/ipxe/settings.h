/*
 * Settings: named, typed values, written [scope/]name[:type]. A value is bytes, as in a DHCP option
 * (numbers are big-endian), and its type says how it is parsed and printed. Nothing here waits.
 */
#pragma once

#include <ipxe/error.h>
#include <ipxe/list.h>
#include <ipxe/span.h>
#include <ipxe/table.h>

enum setting_type {
	SETTING_STRING,
	SETTING_URISTRING,
	SETTING_IPV4,
	SETTING_INT8, /* these three print in decimal */
	SETTING_INT16,
	SETTING_INT32,
	SETTING_UINT8, /* these three print as 0xa */
	SETTING_UINT16,
	SETTING_UINT32,
	SETTING_HEX, /* with colons */
	SETTING_HEXHYP,
	SETTING_HEXRAW,
	SETTING_BASE64,
	SETTING_UUID, /* 16 bytes, in the order in which they print */
	SETTING_GUID, /* the same, with the first three fields little-endian */
	SETTING_BUSDEVFN,
	SETTING_BOOLEAN, /* one byte; takes 1/0, yes/no, on/off, true/false */
	SETTING_TYPE_COUNT
};

struct setting_scope;
struct setting_value;

#define SETTING_SUBOPTION(outer, inner) ((outer) << 8 | (inner)) /* written 175.176 */

struct setting {
	const char *name;
	const char *description; /* a few words */
	const char *choices;	 /* "auto|ib|eth": no other text can be stored. NULL: any */
	/* Optional. Runs after a value is stored or cleared; a failure puts the old one back. */
	int (*changed)(struct setting_scope *scope);
	/* Optional, for a value of the scope "builtin": sets value->bytes, or returns false. */
	bool (*compute)(struct setting_value *value);
	uint16_t option; /* the DHCP option that carries it, or 0 */
	uint8_t type;	 /* enum setting_type */
	bool secret;	 /* lists of all settings leave its value out */
};
TABLE_DECLARE(settings, const struct setting);

/*
 * Declares a setting, in the layer that gives it its meaning. It needs a row in docs/settings.md.
 *	SETTING(pkey_setting, "pkey", SETTING_UINT16, "partition key", .changed = pkey_changed);
 */
#define SETTING(variable, name_, type_, description_, ...)                                   \
	const struct setting variable = {                                                    \
		.name = (name_), .type = (type_), .description = (description_), __VA_ARGS__ \
	};                                                                                   \
	TABLE_ENTRY(settings, variable)

/* `bytes` points into `room` or into its scope: use it before you wait or store a setting. */
struct setting_value {
	struct span bytes;
	enum setting_type type;
	struct setting_scope *origin;
	uint8_t room[24];
};

/*
 * Scopes form a tree below the global one. A search tries what was stored in a scope, then its
 * `fetch`, then its children. The owner fills in the fields before `link`, and zeroes that.
 */
struct setting_scope {
	const char *name;  /* "net0", or "dhcp" for net0.dhcp. The text may change at any time */
	const char *alias; /* "netX" or NULL; may change too. Searched before its siblings */
	struct setting_scope *parent; /* NULL: the global scope */
	int priority;		      /* among siblings, higher ones are searched first */
	/*
	 * Optional: sets value->bytes to what the scope itself knows, and returns true. `setting`
	 * is the declared one if its name or option number matches, so its address can be compared.
	 */
	bool (*fetch)(struct setting_scope *scope, const struct setting *setting,
		      struct setting_value *value);
	bool only_by_name; /* a search of its parent passes it over, and so does a list of all */

	struct list link;
};

void setting_scope_add(struct setting_scope *scope);
/* Drops what was stored in it. Remove children first. One that was never added is left alone. */
void setting_scope_remove(struct setting_scope *scope);
/* Hands what was stored in `from` to an empty scope, which need not be added. NULL drops it. */
void setting_scope_move(struct setting_scope *from, struct setting_scope *to);

/* Searches `scope` and below it; NULL searches everywhere. */
bool setting_fetch(struct setting_scope *scope, const struct setting *setting,
		   struct setting_value *value);

/*
 * For a layer's own settings. These search like setting_fetch, and then try what was stored with no
 * scope, so that `set pkey` holds for every port and `set net1/pkey` for one.
 */
int64_t setting_number(struct setting_scope *scope, const struct setting *setting,
		       int64_t fallback);
bool setting_boolean(struct setting_scope *scope, const struct setting *setting, bool fallback);
/* The position of the value among setting->choices. Unset counts as the first. */
unsigned int setting_choice(struct setting_scope *scope, const struct setting *setting);
/* As printed, cut to fit. Returns `buffer`, or `fallback` if it is unset. */
const char *setting_text(struct setting_scope *scope, const struct setting *setting, char *buffer,
			 size_t size, const char *fallback);

/* Copies `bytes`; none clears the setting. NULL is the global scope. */
int setting_store(struct setting_scope *scope, const struct setting *setting, struct span bytes);

/* By reference, as a script writes them. Empty text clears. The caller frees *text. */
int settings_set(const char *reference, const char *text);
/* Stores them as they are, whatever the type. */
int settings_set_bytes(const char *reference, struct span bytes);
int settings_get(const char *reference, char **text); /* -ENOENT if it is unset */
int settings_add(const char *reference, int64_t step);
/* Gives "net0.dhcp/ip:ipv4 = 192.0.2.7", which says where the value was found. */
int settings_describe(const char *reference, char **text);
/* Visits, with such a line, each stored value and each declared one that a scope supplies. */
void settings_describe_all(void (*visit)(const char *line));

const struct setting *setting_find(const char *name); /* a declared one, or NULL */
const char *setting_type_name(enum setting_type type);
/* Decimal, 0x hexadecimal or 0 octal, with an optional sign. Empty text is 0. */
bool settings_parse_number(struct span text, int64_t *number);

/* FNV-1a, for tables of names. */
static inline uint32_t settings_hash(const char *name)
{
	uint32_t hash = 0x811c9dc5;

	while (*name)
		hash = (hash ^ (uint8_t)*name++) * 0x01000193;
	return hash;
}

/* Replaces each ${reference}; one that is bad or unset gives nothing. The caller frees *result. */
#define SETTINGS_EXPANSION_MAX_BYTES (256 * KIB)
int settings_expand(const char *text, char **result);
/* The same, but first shows each reference to `prepare`, which may wait and may add scopes. */
int settings_expand_with(const char *text, char **result, void (*prepare)(struct span reference));
/*
 * settings_set with these results of settings_expand, joined by spaces; they end with NULL. What
 * came from the machine's names is then still escaped wherever the setting is used in a URL.
 */
int settings_set_expanded(const char *reference, char *const *words);

/* The machine's UUID in the byte order of DHCP option 97. False if SMBIOS has none. */
bool smbios_uuid_for_dhcp(uint8_t uuid[16]);
